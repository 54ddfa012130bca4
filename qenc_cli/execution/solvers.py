"""Which solver gives a question's ideal answer: dense states, or the circuit's structure."""

from functools import lru_cache

from qenc_cli.engine.program import MAX_QUBITS, NARROW_QUBITS
from qenc_cli.errors import InputError
from qenc_cli.execution import statevector, structured
from qenc_cli.execution.questions import Question

# In seconds, on one core of an ordinary server.
_GATE = 2e-8
_GATE_AN_AMPLITUDE = 0.6e-9
MULTIPLY_ADD = 0.06e-9
# Ways are compared at a fixed size, so that a row's answer never depends on its company.
TYPICAL_ROWS = 100


def _dense_seconds(question: Question, rows: int, columns: int) -> float:
    size = 1 << question.state_width
    state = question.gates_a_row * (_GATE + size * _GATE_AN_AMPLITUDE)
    return rows * (state + columns * 4 * size * MULTIPLY_ADD)


@lru_cache(256)
def _structured(question: Question) -> structured.StructuredSolver | None:
    """None where dense states are the cheaper. If neither will do, raises an `InputError`."""
    if question.state_width <= NARROW_QUBITS:
        return None
    if question.state_width > MAX_QUBITS:
        return structured.SOLVERS[type(question)](question)
    try:
        candidate = structured.SOLVERS[type(question)](question)
    except InputError:
        return None
    is_faster = candidate.seconds(TYPICAL_ROWS, 1) < _dense_seconds(question, TYPICAL_ROWS, 1)
    return candidate if is_faster and candidate.size < 1 << question.state_width else None


@lru_cache(256)
def solver(question: Question) -> statevector.Solver:
    return _structured(question) or statevector.SOLVERS[type(question)](question)


def state_size(question: Question) -> int:
    """The complex numbers in one row's state. It refuses a question that cannot be answered."""
    chosen = _structured(question)
    return chosen.size if chosen else 1 << question.state_width


def seconds(question: Question, rows: int, columns: int) -> float:
    chosen = _structured(question)
    return chosen.seconds(rows, columns) if chosen else _dense_seconds(question, rows, columns)
