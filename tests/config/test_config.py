import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from qenc_cli import InputError
from qenc_cli.config import yaml_file
from qenc_cli.config.loading import bundled, load
from qenc_cli.config.schema import json_schema


def loaded(text, *changes):
    Path("c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load("c.yaml", changes)


def test_yaml_is_read_as_people_mean_it():
    config = loaded(
        "\ufeffdataset: {name: iris, classes: [yes, no, 010]}\r\ntraining: {learning_rate: "
        "1e-2}\r\nshots: 1e4"
    )
    assert config.training[0].learning_rate == 0.01
    assert config.shots[0].shots == 10_000
    assert config.dataset[0].classes == ("yes", "no", "010")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pca: 2\npca: 3", "line 3: the key `pca` was already given on line 2"),
        ("encodng: zz", "line 2: `encodng` is not a key of a config. Did you mean `encoding`?"),
        (
            "encoding:\n- basis\n- rotaton",
            "line 4: There is no encoding `rotaton`. Did you mean `rotation`?",
        ),
        ("encoding: {name: zz, rep: 2}", "Did you mean `reps`?"),
        ("encoding: map.qasm", "write `{file: …}`"),
        ("encoding: {file: map.qasm}", "there is no file"),
        ("encoding: {name: hybrid, blocks: [{encoding: zzz}]}", "Did you mean `zz`?"),
        ("encoding: []", "must list at least one"),
        ("encoding: [{name: z, label: a}, {name: zz, label: a}]", "both shown as `a`"),
        ("shots: 0", "must be a whole number ≥ 1"),
        ("pca: true", "`pca.components` must be"),
        ("training: {optimizer: adan}", "Did you mean `adam`?"),
        ("training: {learning_rate: -1}", "must be a number > 0, but is `-1`"),
        ("training: adam", "must be a mapping"),
        ("device: torino", "Did you mean `fake_torino`?"),
        ("device: depolarizing", "`device.p` must be"),
        ("scenario: hardware\nshots: exact", "must have a number of shots"),
        ("scenario: {name: noisy, seeds: [99]}", "among the study's `seeds`"),
        ("scenario: noisy_dd\ndevice: {name: readout, p: 0.1}", "no idle time"),
        ("training: {scenario: hardware, optimizer: cobyla}", "adam, sgd or spsa"),
        ("model: {name: qsvm, C: 2}\ntune: {C: [1, 2]}", "both tuned and set"),
        ("model:\n\t- vqc", "line 3"),
        ("title: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
    ],
)
def test_a_wrong_config_gets_one_message_with_place_and_cure(text, message):
    with pytest.raises(InputError) as caught:
        loaded(f"dataset: iris\n{text}")
    assert str(caught.value).startswith("c.yaml")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_absurd_configs_are_refused():
    bomb = "a0: &a0 [1]\n" + "".join(
        f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
    )
    many = list(range(1, 1001))
    for text, message in [
        (bomb, "unfolds to more"),
        ("a: &a [*a]", "unfolds to more"),
        ("[" * 5000, "levels deep"),
        ("#" * 2_000_000, "at most 1,000,000 bytes"),
        (b"dataset: caf\xe9", "UTF-8"),
        (
            f"dataset: iris\nencoding: {{name: zz, reps: {many}, scale: {many}}}",
            "at most 10,000 variants",
        ),
        (f"dataset: iris\nseeds: 1000\npca: {many}\nshots: {many}", "at most 1,000,000 cells"),
    ]:
        with pytest.raises(InputError, match=message):
            loaded(text)


def test_the_schema_decides_what_sweeps():
    config = loaded("""
        dataset: {name: mnist, classes: [[3, 6], [1, 7]]}
        encoding:
          - {name: pauli, paulis: [Z, XY], reps: [1, 2], entanglement: [linear, [[0, 1]]]}
          - {name: zz, entanglement: [[0, 1], [1, 2]]}
        tune: {scale: [1, 2]}
        seeds: [4, 7]
    """)
    assert [data.classes for data in config.dataset] == [(3, 6), (1, 7)]
    assert [one.entanglement for one in config.encoding] == [
        *["linear", ((0, 1),)] * 2,
        ((0, 1), (1, 2)),
    ]
    assert config.encoding[0].paulis == ("Z", "XY")
    assert config.tune.scale == (1, 2)
    assert config.seeds == [4, 7]


def test_set_reaches_into_bare_names_and_lists():
    config = loaded(
        "dataset: mnist\nencoding: [z, zz]",
        "dataset.classes=[1, 7]",
        "encoding.reps=3",
        "encoding.1.scale=0.5",
        "device.noise_scale=[0, 2]",
    )
    assert config.dataset[0].classes == (1, 7)
    assert [(one.reps, one.scale) for one in config.encoding] == [(3, 1), (3, 0.5)]
    assert [one.noise_scale for one in config.device] == [0, 2]
    with pytest.raises(InputError, match="with --set"):
        loaded("dataset: iris", "training.epoch=3")


@pytest.fixture(scope="module")
def validator():
    """Made once, since checking the schema itself takes seconds."""
    schema = json.loads(json.dumps(json_schema()))
    draft = jsonschema.validators.validator_for(schema)
    draft.check_schema(schema)
    return draft(schema)


def test_the_json_schema_refuses_an_option_of_another_encoding(validator):
    assert not validator.is_valid({"dataset": "iris", "encoding": {"name": "basis", "reps": 2}})


@pytest.mark.parametrize("name", bundled())
def test_bundled_configs_resolve_to_themselves_and_fit_the_json_schema(name, validator):
    config = load(name)
    again = loaded(yaml_file.dump(config.resolved()))
    assert again.resolved() == config.resolved()
    validator.validate(yaml_file.read(bundled()[name])[0])


def test_a_config_error_exits_2_before_anything_heavy_is_imported():
    Path("c.yaml").write_text("dataset: irs")
    command = [sys.executable, "-X", "importtime", "-m", "qenc_cli", "run", "c.yaml"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "Did you mean `iris`?" in done.stderr
    assert not any(
        f"| {name}\n" in done.stderr.replace("  ", "") for name in ("numpy", "qiskit", "pandas")
    )
    assert "Traceback" not in done.stderr
