"""The verdict's error rates and power, on simulated files with real fits.

A file has one view of its features for each of eight contenders, and each contender fits kernel
ridge regression, or a nearest neighbour, to its view. The views are exchangeable, so ties are exact
by symmetry. The label is a class or, with a `tail`, a number.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.spatial.distance import cdist

from benchmarks.timing import header, row
from qenc_cli.arrays import stream
from qenc_cli.statistics import Contender, Design, RowResults, decide

CONTENDERS = 8
FEATURES = 4
FOLDS = 5
FILES = 500
MONOMIALS = np.triu_indices(FEATURES + 1)


def quadratic_features(X):
    padded = np.column_stack([np.ones(len(X)), X / FEATURES**0.5])
    return padded[:, MONOMIALS[0]] * padded[:, MONOMIALS[1]]


def kernel_ridge(X_train, y_train, X_test):
    """Ridge regression on ±1 with a quadratic kernel's features, and classes of equal weight."""
    features = quadratic_features(X_train)
    weighted = features.T * len(y_train) / (2 * np.bincount(y_train)[y_train])
    gram = weighted @ features + np.eye(len(weighted))
    return quadratic_features(X_test) @ np.linalg.solve(gram, weighted @ (2 * y_train - 1)) > 0


def ridge_regression(X_train, y_train, X_test):
    features = quadratic_features(X_train)
    gram = features.T @ features + np.eye(features.shape[1])
    weights = np.linalg.solve(gram, features.T @ (y_train - y_train.mean()))
    return quadratic_features(X_test) @ weights + y_train.mean()


def nearest_neighbour(X_train, y_train, X_test):
    """The least stable of classifiers, in which pairs of rows decide each other's result."""
    return y_train[cdist(X_test, X_train).argmin(axis=1)]


# From a row's signal and a standard normal error to its number.
TAILS = {
    "normal": lambda signal, error, rng: signal + error,
    "t3": lambda signal, error, rng: signal + error / np.sqrt(rng.chisquare(3, len(error))),
    "lognormal": lambda signal, error, rng: np.exp(0.6 * signal + 0.7 * error),
    "outliers": lambda signal, error, rng: (
        signal + error * (1 + 9 * (rng.random(len(error)) < 0.01))
    ),
}


@dataclass(frozen=True)
class Case:
    """`signal` is the distance of a class from the boundary, in standard deviations.

    `shared` is the share of noise that all views have in common. With `groups`, half of the noise
    belongs to a row's group. `gap` is how much worse the first contender is. With a `tail`, the
    label is a number, and `signal` its slope in the first feature.
    """

    rows: int = 400
    signal: float = 1.2
    shared: float = 0.8
    minority: float = 0.5
    groups: int = 0
    splits: str = "folds"
    seeds: int = 10
    most_training_rows: int = 400
    gap: float = 0.0
    model: Callable = kernel_ridge
    tail: str | None = None


def sample(case, rng, weakening=0.0):
    """Views of shape (contenders, rows, features), with each row's class and group."""
    groups = case.groups or case.rows
    group = np.arange(case.rows) % groups
    # Many groups are patients, each of one class. A few are blocks of time, which hold both.
    unit = group if groups > 2 * FOLDS else np.arange(case.rows)
    label = (unit < case.minority * (unit.max() + 1)).astype(int)
    noise = rng.standard_normal((CONTENDERS + 1, case.rows, FEATURES))
    if case.groups:
        noise = (noise + rng.standard_normal((CONTENDERS + 1, groups, FEATURES))[:, group]) / 2**0.5
    views = case.shared**0.5 * noise[0] + (1 - case.shared) ** 0.5 * noise[1:]
    if case.tail:
        views[0, :, 0] += weakening * rng.standard_normal(case.rows)
        error = rng.standard_normal(case.rows)
        if case.groups:
            error = (error + rng.standard_normal(groups)[group]) / 2**0.5
        return views, TAILS[case.tail](case.signal * noise[0, :, 0], error, rng), group
    signal = np.full(CONTENDERS, case.signal)
    signal[0] -= weakening
    views[:, :, 0] += signal[:, None] * (2 * label - 1)
    return views, label, group


def splits(case, label, group, rng):
    """Each seed's training and test rows: stratified, with groups kept whole."""
    group_label = np.zeros(group.max() + 1)
    group_label[group] = 0 if case.tail else label
    folds = min(FOLDS, len(group_label)) if case.splits == "folds" else 10
    for seed in range(case.seeds):
        if case.splits != "folds" or seed % folds == 0:
            order = np.lexsort((rng.random(len(group_label)), group_label))
            fold = (np.argsort(order) % folds)[group]
        is_test = fold == seed % folds if case.splits == "folds" else fold % 3 == 1
        train = rng.permutation(np.flatnonzero(~is_test))[: case.most_training_rows]
        yield train, np.flatnonzero(is_test)


def balanced_accuracy(predicted, label):
    return np.mean([np.mean(predicted[label == value] == value) for value in (0, 1)])


def fresh_sample(case, rng, rows, weakening=0.0):
    """Unrelated rows: within a group or not, one row has the same distribution."""
    return sample(replace(case, rows=rows, groups=0, minority=0.5), rng, weakening)


@cache
def true_score(case, weakening=0.0, fits=400):
    """The first contender's mean score on fresh rows, over fresh training sets."""
    rng = stream(0, "truth")
    scores = []
    for _ in range(fits):
        views, label, group = sample(case, rng, weakening)
        train, _ = next(splits(case, label, group, rng))
        fresh_views, fresh_label, _ = fresh_sample(case, rng, 2000, weakening)
        predicted = case.model(views[0, train], label[train], fresh_views[0])
        if case.tail:
            scores.append([np.mean((predicted - fresh_label) ** 2), fresh_label.var()])
        else:
            scores.append(balanced_accuracy(predicted, fresh_label))
    means = np.mean(scores, axis=0)
    return float(1 - means[0] / means[1] if case.tail else means)


def row_results(case, seeds, rows, predicted, label, group=None):
    value = (predicted - label) ** 2 if case.tail else predicted == label
    return RowResults(seeds, rows, value, label, group, squared_errors=bool(case.tail))


def best_score(case):
    return true_score(case) if case.signal or case.tail else 0.5


@cache
def weakening_for(case):
    """How much signal the first contender must lose to be truly `case.gap` behind."""
    if not case.gap:
        return 0.0
    target = true_score(case) - case.gap
    return brentq(lambda loss: true_score(case, loss) - target, 0, case.signal, xtol=2e-3)


def resampled_field(case, rng):
    """Each contender's results on a new file, and the true score of the best."""
    views, label, group = sample(case, rng, weakening_for(case))
    folds = list(splits(case, label, group, rng))
    rows = np.concatenate([test for _, test in folds])
    seeds = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
    field = []
    for X in views:
        predicted = np.concatenate([case.model(X[fit], label[fit], X[test]) for fit, test in folds])
        field.append(row_results(case, seeds, rows, predicted, label[rows], group[rows]))
    return field, best_score(case)


def fixed_field(case, rng):
    """The same for a fixed test set. Each fit draws its training rows anew, so ties stay exact."""
    views, label, _ = sample(case, rng, weakening_for(case))
    rows = np.tile(np.arange(case.rows), case.seeds)
    seeds = np.repeat(np.arange(case.seeds), case.rows)
    field = []
    for position, X_test in enumerate(views):
        predicted = []
        for _ in range(case.seeds):
            X, y, _ = fresh_sample(case, rng, case.most_training_rows, weakening_for(case))
            predicted.append(case.model(X[position], y, X_test))
        field.append(row_results(case, seeds, rows, np.concatenate(predicted), label[rows]))
    return field, best_score(case)


def outcomes(case, rng):
    """What the verdict on one new file got right and wrong."""
    design = Design(balanced=not case.tail, fixed_test=case.splits == "fixed")
    field, truth = (fixed_field if design.fixed_test else resampled_field)(case, rng)
    contenders = [Contender(str(k), str(k), (0,), results) for k, results in enumerate(field)]
    verdict = decide(contenders, {}, design)
    standings = sorted(verdict.contenders, key=lambda standing: standing.name)
    truths = np.array([truth - case.gap] + [truth] * (CONTENDERS - 1))
    is_out = np.array([not standing.may_be_best for standing in standings])
    low, high = np.transpose([standing.score.interval for standing in standings])
    top_truth = truths[int(verdict.top.name)]
    return {
        "disagreement": np.mean(field[0].value != field[1].value),
        "worse_out": is_out[0],
        "given_out": is_out[truths == truth].mean(),
        "any_out": is_out[truths == truth].any(),
        "beats_guessing": verdict.guessing.is_beaten,
        "covered": np.mean((low <= truths) & (truths <= high)),
        "top_covered": verdict.top.interval[0] <= top_truth <= verdict.top.interval[1],
        "raw_bias": verdict.top.uncorrected_score - top_truth,
        "bias": verdict.top.score - top_truth,
    }


def rates(case, files):
    """The mean of each of the `outcomes` over many files."""
    runs = [outcomes(case, stream(file, "file")) for file in range(files)]
    return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}


TIES = {
    "400 rows": Case(),
    "400 rows, 5 repeats": Case(seeds=25),
    "Unrelated contenders": Case(shared=0),
    "Near-identical contenders": Case(shared=0.995),
    "Nearest neighbour, 200 rows": Case(rows=200, model=nearest_neighbour),
    "9-to-1 classes": Case(minority=0.1),
    "30 patients": Case(rows=300, groups=30),
    "4 blocks of time": Case(rows=200, groups=4, seeds=4),
    "60 rows, 4 repeats": Case(rows=60, seeds=20),
    "2,000 rows, 100 a fit": Case(rows=2000, most_training_rows=100),
    "1 hold-out": Case(splits="hold-outs", seeds=1),
    "30 hold-outs of 150 rows": Case(rows=150, splits="hold-outs", seeds=30),
    "Fixed test set, 3 seeds": Case(splits="fixed", seeds=3, most_training_rows=100),
}
GAPS = {
    "400 rows": Case(gap=0.05),
    "400 rows, 5 repeats": Case(gap=0.05, seeds=25),
    "400 rows, closer contenders": Case(gap=0.05, shared=0.95),
    "400 rows, unrelated contenders": Case(gap=0.05, shared=0),
    "400 rows, easier classes": Case(gap=0.05, signal=1.8),
    "400 rows, 100 a fit": Case(gap=0.05, most_training_rows=100),
    "2,000 rows, 100 a fit": Case(gap=0.05, rows=2000, most_training_rows=100),
}
NUMBERS = Case(model=ridge_regression, tail="normal")
NUMBER_TIES = {
    "Normal errors": NUMBERS,
    "Student's t, 3 degrees": replace(NUMBERS, tail="t3"),
    "1% of errors tenfold": replace(NUMBERS, tail="outliers"),
    "Log-normal label": replace(NUMBERS, tail="lognormal"),
    "Log-normal, 60 rows": replace(NUMBERS, tail="lognormal", rows=60, seeds=20),
    "Log-normal, 30 groups": replace(NUMBERS, tail="lognormal", rows=300, groups=30),
    "Log-normal, fixed test set": replace(NUMBERS, tail="lognormal", splits="fixed", seeds=3),
    "Student's t, fixed test set": replace(NUMBERS, tail="t3", splits="fixed", seeds=3),
}
NUMBER_GAPS = {
    name: replace(case, gap=0.05, shared=0.95) for name, case in list(NUMBER_TIES.items())[:4]
}


def tie_row(name, case):
    tied = rates(case, FILES)
    blind = rates(replace(case, signal=0.0), FILES)
    row(
        name,
        f"{tied['given_out']:.1%} / {blind['given_out']:.1%}",
        f"{tied['any_out']:.1%} / {blind['any_out']:.1%}",
        f"{blind['beats_guessing']:.1%}",
        f"{tied['covered']:.1%} / {blind['covered']:.1%}",
        f"{tied['top_covered']:.1%} / {blind['top_covered']:.1%}",
        f"{100 * tied['raw_bias']:+.1f} / {100 * blind['raw_bias']:+.1f}",
        f"{100 * tied['bias']:+.1f} / {100 * blind['bias']:+.1f}",
    )


def gap_row(name):
    case = GAPS[name]
    best = true_score(case)
    worse = true_score(case, weakening_for(case))
    measured = rates(case, FILES)
    row(
        name,
        f"{best:.1%} and {worse:.1%}",
        f"{measured['disagreement']:.0%}",
        f"{measured['worse_out']:.0%}",
    )


def number_gap_row(name, case):
    scores = f"{true_score(case):.3f} and {true_score(case, weakening_for(case)):.3f}"
    measured = rates(case, FILES)
    row(name, scores, f"{measured['worse_out']:.0%}", f"{measured['beats_guessing']:.0%}")


def tie_table(title, cases):
    header(
        title,
        "A given one is ruled out",
        "Any is",
        "Beats guessing with no signal",
        "A score is covered",
        "The winner's is",
        "Its bias, points",
        "Corrected",
    )
    for name, case in cases.items():
        tie_row(name, case)


def numbers():
    tie_table("Eight equals on a number, with signal / with none", NUMBER_TIES)
    header("One of eight is 0.05 worse in R²", "True scores", "It is ruled out", "Beats guessing")
    for name, case in NUMBER_GAPS.items():
        number_gap_row(name, case)


def main():
    header(
        "One of eight is 5 points worse", "True scores", "Rows where they differ", "It is ruled out"
    )
    for name in GAPS:
        gap_row(name)
    tie_table("Eight equals, with signal / with none", TIES)
    numbers()
