"""What `qenc compare` finds on the data that comes with qenc."""

import json
from pathlib import Path

from benchmarks.timing import command, header, row

_PENGUINS = str(Path(__file__).parent.parent / "examples" / "penguins.csv")
_DATA = {
    "penguins' sex": [_PENGUINS, "--label", "sex", "--drop", "year"],
    "wine": ["wine"],
    "breast cancer": ["breast_cancer"],
    "ten digits": ["digits"],
    "moons": ["moons"],
    "diabetes (R²)": ["diabetes"],
}


def answer(index, arguments):
    command("compare", *arguments, "--out", str(index))
    return json.loads(Path(str(index), "answer.json").read_text())


def cell(entry, recommended):
    text = f"{100 * entry['noisy_score']:.1f}"
    if recommended and entry["encoding"] == recommended["encoding"]:
        return f"**{text}**"
    return text if entry["may_be_best"] else f"({text})"


def main():
    answers = [answer(index, arguments) for index, arguments in enumerate(_DATA.values())]
    columns = [
        {entry["encoding"]: cell(entry, its["recommended"]) for entry in its["encodings"]}
        | {"Best classical model": f"{100 * its['best_classical']['score']:.1f}"}
        for its in answers
    ]
    header("Encoding", *_DATA)
    for name in columns[0]:
        row(name, *(column[name] for column in columns))
