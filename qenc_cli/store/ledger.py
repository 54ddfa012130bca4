"""What was sent to IBM and what came back. It is only ever appended to, since it cost QPU time.

Each line is a checksum and an event: a `pin` of the backend or of a number of copies, a
`submission`, the `job` that it became, that job's `counts` or `failure`, and its `charge` if IBM
stated that only later. A `duplicate` is a second job that a retry made of one submission.
"""

import json
import os
import uuid
import zlib
from pathlib import Path
from typing import Any, NamedTuple

Event = dict[str, Any]


class Counts(NamedTuple):
    """How often each outcome of a circuit came, and the job and the part of it that it ran in."""

    by_copy: list[dict[str, int]]
    job: str
    part: Event


def keys_of(job: Event) -> list[str]:
    return [key for part in job["parts"] for key in part["keys"]]


def copies_of(part: Event) -> list[Event]:
    """Each copy's `qubits` and `readout`. A part in the first format is its own only copy."""
    return part.get("copies", [part])


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "hardware" / "ledger.jsonl"
        self.identity = uuid.uuid4().hex
        self.pins: dict[str, Event] = {}
        # Submissions that have neither counts nor a failure yet, by tag.
        self.open: dict[str, Event] = {}
        self.failures: list[Event] = []
        # Jobs that brought counts, failed or were duplicates, by their ids.
        self.ended: dict[str, Event] = {}
        self.counts: dict[str, Counts] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            checksum, _, text = line[1:-1].partition(b", ")
            if checksum == b"%d" % zlib.crc32(text) and text:
                self._apply(json.loads(text))

    def _apply(self, event: Event) -> None:
        self.identity = event["ledger"]
        kind = event["event"]
        if kind == "pin":
            self.pins[event["asked"]] = event
        elif kind == "submission":
            self.open[event["tag"]] = event
        elif kind == "job" and event["tag"] in self.open:
            self.open[event["tag"]] |= {"job": event["job"]}
        elif kind == "counts":
            for part in event["parts"]:
                for key in part["keys"]:
                    counts = event["counts"][key]
                    by_copy = counts if isinstance(counts, list) else [counts]
                    self.counts[key] = Counts(by_copy, event["job"], part)
        elif kind == "charge" and event["job"] in self.ended:
            self.ended[event["job"]] |= {name: event[name] for name in ("seconds", "units")}
        elif kind == "failure":
            self.failures.append(event)
        if kind in ("counts", "failure", "duplicate"):
            self.ended[event["job"]] = event
        if kind in ("counts", "failure", "unsent"):
            self.open.pop(event["tag"], None)

    def append(self, kind: str, **facts: Any) -> None:
        event = {"event": kind, "ledger": self.identity, **facts}
        text = json.dumps(event).encode()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a+b") as file:
            # A line that a kill cut short must not swallow this one.
            file.seek(max(0, file.tell() - 1))
            start = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(b"%s[%d, %s]\n" % (start, zlib.crc32(text), text))
            file.flush()
            os.fsync(file.fileno())
        self._apply(event)
