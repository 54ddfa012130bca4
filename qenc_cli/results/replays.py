"""Where a hardware score's measured values are stored beside their simulation."""

from qenc_cli.store.records import digest


def replay_key(score_key: str) -> str:
    """Of a record with `measured`, `calibrated`, `typical`, `sampled` and `ideal` values.

    Its facts have the `calibration`'s date, or else the `reason` why it has no values.
    """
    return digest(score_key, "replay")
