"""A request's answer, from the counts in the ledger."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from qenc_cli.arrays import Array
from qenc_cli.engine.program import NARROW_QUBITS
from qenc_cli.execution import outcomes
from qenc_cli.execution.ibm.charges import seconds_of
from qenc_cli.execution.ibm.circuits import Sweep
from qenc_cli.execution.observables import table
from qenc_cli.execution.questions import Experiment, Request
from qenc_cli.store.ledger import Counts, Ledger, copies_of, keys_of


def values(request: Request, sweeps: Sequence[Sweep], ledger: Ledger) -> Array:
    """(left rows, right rows, observables), once the ledger has all the sweeps' circuits."""
    blocks = []
    for sweep in sweeps:
        means = _means(request, sweep.template.experiment, [ledger.counts[k] for k in sweep.keys])
        block = np.zeros((len(request.left), len(request.right), means.shape[1]))
        block[sweep.rows, sweep.columns] = means
        blocks.append(block)
    return outcomes.mirrored(request, np.concatenate(blocks, axis=2))


def provenance(keys: Sequence[str], ledger: Ledger) -> dict[str, Any]:
    """What scores.csv says of where these circuits ran."""
    used = Counter(ledger.counts[key].job for key in keys)
    jobs = [ledger.ended[job] for job in used]
    facts = {
        "job_ids": " ".join(used),
        "calibration": max(job["calibration"] for job in jobs),
        "qpu_seconds": None,
    }
    if all(job["seconds"] is not None for job in jobs):
        shares = (job["seconds"] * used[job["job"]] / len(job["counts"]) for job in jobs)
        facts["qpu_seconds"] = sum(shares)
    return facts


def _means(request: Request, experiment: Experiment, stored: Sequence[Counts]) -> Array:
    """(circuits, observables), of the request's copy."""
    copy = request.copy.index
    by_part: dict[int, list[int]] = defaultdict(list)
    for index, counts in enumerate(stored):
        by_part[id(counts.part)].append(index)
    blocks = []
    for indexes in by_part.values():
        tallies = [stored[index].by_copy[copy] for index in indexes]
        seen = [int(outcome) for tally in tallies for outcome in tally]
        times = np.array([count for tally in tallies for count in tally.values()])
        starts = np.cumsum([0, *map(len, tallies[:-1])])
        readout = copies_of(stored[indexes[0]].part)[copy]["readout"]
        if request.is_twirled:
            readout = [outcomes.twirled_readout(np.array(matrix)) for matrix in readout]
        sums = np.add.reduceat(
            _observed(request, experiment, seen, readout) * times, starts, axis=1
        )
        blocks.append((sums / np.add.reduceat(times, starts)).T)
    return np.concatenate(blocks)[np.argsort(np.concatenate(list(by_part.values())))]


def _observed(request: Request, experiment: Experiment, seen: list[int], readout: Array) -> Array:
    """(observables, seen outcomes), corrected for that `readout` if the request asks it."""
    width = len(experiment.measured)
    if request.correction and width <= NARROW_QUBITS:
        whole = table(experiment.observables, width)
        return request.correction(whole, list(np.array(readout)))[:, seen]
    packed = b"".join(outcome.to_bytes(-(-width // 8), "little") for outcome in seen)
    octets = np.frombuffer(packed, np.uint8).reshape(len(seen), -1)
    bits = np.unpackbits(octets, axis=1, count=width, bitorder="little")
    if request.correction:
        products = experiment.observables.products(width)
        return products.corrected(request.correction, list(np.array(readout))).values(bits)
    return experiment.observables.values(bits)


def why_missing(key: str, ledger: Ledger, refusal: str | None) -> str:
    """`refusal` says why some circuits were not sent, if that is so."""
    failed = next((job for job in ledger.failures[::-1] if key in keys_of(job)), None)
    if failed is None:
        return refusal or "A job was lost. The same command offers to send it again."
    sequel = refusal or "The same command offers to send it again."
    if (cap := failed.get("cap")) and seconds_of(failed) >= cap:
        sequel = f"It used up its {cap:,} s of `max_qpu_seconds`. Raise that to send it again."
    return f"IBM job {failed['job']} failed: {failed['cause'].rstrip('.')}. {sequel}"
