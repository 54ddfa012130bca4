"""Which solver gives a question's ideal answer: dense states, or the circuit's structure."""

from functools import lru_cache

from qenc_cli.engine.program import MAX_QUBITS, NARROW_QUBITS, Program
from qenc_cli.errors import InputError
from qenc_cli.execution import statevector, structured
from qenc_cli.execution.questions import Question, Readout, Trainable

# In seconds, on one usual core (`engine.pace`).
_GATE = 2e-8
_GATE_AN_AMPLITUDE = 0.6e-9
MULTIPLY_ADD = 0.06e-9
_TRAINED_GATE_AN_AMPLITUDE = 0.25e-9
# A gradient takes about this many passes through the trained gates.
_PASSES_A_GRADIENT = 4
# Ways are compared at a fixed size, so that a row's answer never depends on its company.
TYPICAL_ROWS = 100


def _unfused_seconds(question: Question, rows: int, columns: int) -> float:
    """A bound for dense states. The choice of solver rests on it, and so do results' last bits."""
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
    is_faster = candidate.seconds(TYPICAL_ROWS, 1) < _unfused_seconds(question, TYPICAL_ROWS, 1)
    return candidate if is_faster and candidate.size < 1 << question.state_width else None


@lru_cache(256)
def solver(question: Question) -> statevector.Solver:
    return _structured(question) or statevector.SOLVERS[type(question)](question)


def state_size(question: Question) -> int:
    """The complex numbers in one row's state. It refuses a question that cannot be answered."""
    chosen = _structured(question)
    return chosen.size if chosen else 1 << question.state_width


def _trained_gates(question: Trainable) -> int:
    return sum(len(block.data) for block in question.trained)


@lru_cache(256)
def _dense_parts(question: Question) -> tuple[float, float]:
    """The seconds for a left row's state, and for each right row that it meets."""
    size = 1 << question.state_width
    state = Program(question.data).seconds_a_state * size / (1 << question.data.num_qubits)
    if not isinstance(question, Readout):
        return state, 4 * size * MULTIPLY_ADD
    trained = _trained_gates(question) * (size + 16) * _TRAINED_GATE_AN_AMPLITUDE
    return state, trained + (len(question.blocks) - 1) * state


def seconds(question: Question, rows: int, columns: int) -> float:
    """Roughly how long one core takes to answer for so many left and right rows."""
    if chosen := _structured(question):
        return chosen.seconds(rows, columns)
    state, pair = _dense_parts(question)
    return rows * (state + columns * pair)


def step_seconds(question: Trainable, learners: int, rows: int) -> float:
    """Of the gradients of so many learners at once, each on `rows` rows with known states."""
    if chosen := _structured(question):
        return chosen.step_seconds(_trained_gates(question), learners * rows)
    if isinstance(question, Readout):
        return learners * rows * _PASSES_A_GRADIENT * _dense_parts(question)[1]
    # One trained state a learner, which fills no SIMD lanes and soon leaves the cache.
    a_learner = 3.5e-9 * _trained_gates(question) + 15e-9 * rows
    return learners * a_learner * (1 << question.state_width)
