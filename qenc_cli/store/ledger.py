"""What was sent to IBM and what came back. It is only ever appended to, since it cost QPU time.

Each line is a checksum and an event: a `pin` of the backend, a `submission`, the `job` that it
became, and that job's `counts` or `failure`.
"""

import json
import os
import uuid
import zlib
from pathlib import Path
from typing import Any

Event = dict[str, Any]


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "hardware" / "ledger.jsonl"
        self.identity = uuid.uuid4().hex
        self.pins: dict[str, Event] = {}
        # Submissions that have neither counts nor a failure yet, by tag.
        self.open: dict[str, Event] = {}
        self.failures: list[Event] = []
        # For each circuit, its counts and the event that brought them.
        self.counts: dict[str, tuple[dict[str, int], Event]] = {}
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
            self.counts |= {key: (counts, event) for key, counts in event["counts"].items()}
        elif kind == "failure":
            self.failures.append(event)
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
