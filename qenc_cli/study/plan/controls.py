"""The controls of a learned encoding, which show what its circuit adds to its classical weights."""

from dataclasses import replace

from qenc_cli.config.models import (
    WITHOUT_ENTANGLEMENT,
    ClassicalHead,
    Training,
    classical_head_label,
)
from qenc_cli.config.recipe import Recipe


def without_entanglement(recipe: Recipe, features: int) -> list[Recipe]:
    """The same recipe with no gate on several qubits, if it has any."""
    model = recipe.model
    if not (recipe.encoding and recipe.encoding.is_learned) or model.separable:
        return []
    from qenc_cli import encodings
    from qenc_cli.encodings.rewriting import entangles

    circuit = encodings.build(recipe.encoding, features).circuit
    if not (entangles(circuit) or (model.entangles and circuit.num_qubits > 1)):
        return []
    label = model.title + WITHOUT_ENTANGLEMENT
    return [replace(recipe, model=model.changed(separable=True, label=label))]


def classical_head(recipe: Recipe, features: int) -> list[Recipe]:
    """A baseline with the recipe's linear map, if it has one, and its training."""
    if not (recipe.encoding and recipe.encoding.is_linear):
        return []
    from qenc_cli import encodings

    angles = encodings.build(recipe.encoding, features).circuit.num_parameters
    head = ClassicalHead(
        name="classical_head",
        label=classical_head_label(features, angles),
        angles=angles,
        penalty=getattr(recipe.encoding, "penalty", 1.0),
    )
    # Always by its exact gradient: it has no circuit to save evaluations on.
    shared = {key: getattr(recipe.training, key) for key in ("epochs", "class_weight")}
    return [Recipe(None, head, Training(**shared))]
