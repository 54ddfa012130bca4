import numpy as np
from qiskit.circuit import ParameterVector

from qenc_cli.engine.expressions import Tape
from qenc_cli.using.copying import Script


def test_compiled_formulas_are_copied_as_numpy():
    a, b = x = ParameterVector("x", 2)
    angles = [(np.pi - a) * (np.pi - b), a.arcsin() / -2, (-2 * b).exp() ** 2 - a.sin().abs(), b]
    tape = Tape(list(x))
    formulas = tape.freeze([tape.register(angle) for angle in angles])
    rows = np.random.default_rng(0).random((5, 2))
    expected = [
        [angle.bind_all(dict(zip(x, row, strict=True))) for angle in angles] for row in rows
    ]
    np.testing.assert_allclose(eval(Script((), ()).expression(formulas))(rows), expected)
