"""A document as Markdown, LaTeX and HTML. Here, and only here, text is escaped."""

import base64
import re
from functools import lru_cache

from jinja2 import Environment, PackageLoader
from pylatexenc.latexencode import UnicodeToLatexEncoder

from qenc_cli.report.document import Document, Figure, Table
from qenc_cli.report.words import printable

_LONG_TABLE = 40


def _code_point(character: str) -> str:
    return f"(U+{ord(character):04X})"


_TO_LATEX = UnicodeToLatexEncoder(unknown_char_policy=_code_point, unknown_char_warning=False)


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _markdown(text: str) -> str:
    # An underscore inside a word is no emphasis.
    return re.sub(r"[\\`*\[\]<>|$&~#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", _one_line(text))


def markdown_table(table: Table) -> str:
    rule = ["---"] * table.labels + ["---:"] * (len(table.header) - table.labels)
    header, *rows = ([_markdown(cell) for cell in row] for row in (table.header, *table.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def markdown(document: Document) -> str:
    parts = [f"# {_markdown(document.title)}"]
    for section in document.sections:
        parts.append(f"## {section.title}")
        for block in section.blocks:
            if isinstance(block, Table):
                parts += [_markdown(block.caption), markdown_table(block)]
            elif isinstance(block, Figure):
                parts += [f"![{block.name}](figures/{block.name}.png)", _markdown(block.caption)]
            else:
                parts.append(_markdown(block))
    return "\n\n".join(parts) + "\n"


@lru_cache(4096)
def _latex(text: str) -> str:
    # Only what the standard packages can set: the encoder also knows scripts that need others.
    plain = "".join(
        c if ord(c) < 0x250 or "α" <= c <= "ω" or c in "–—−→…≤≥" else _code_point(c)
        for c in _one_line(text)
    )
    return _TO_LATEX.unicode_to_latex(plain)


def latex(table: Table) -> str:
    """Needs booktabs, graphicx and longtable."""
    # The braces keep a leading [ or * from being read as an argument of the line break above.
    header, *rows = (
        "{}" + " & ".join(map(_latex, row)) + r" \\" for row in (table.header, *table.rows)
    )
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    caption = rf"\caption{{{_latex(table.caption)}}}\label{{tab:{table.name}}}"
    head = [r"\toprule", header, r"\midrule"]
    if len(rows) > _LONG_TABLE:
        lines = [
            rf"{{\scriptsize\begin{{longtable}}{{{columns}}}",
            caption + r" \\",
            *head,
            r"\endfirsthead",
            *head,
        ]
        lines += [r"\endhead", *rows, r"\bottomrule", r"\end{longtable}}"]
    else:
        lines = [r"\begin{table}[htbp]", r"\centering", caption]
        lines += [
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
        ]
        lines += [*head, *rows, r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def latex_document(tables: list[Table]) -> str:
    lines = [
        r"\documentclass{article}",
        r"\usepackage[T1]{fontenc}",
        r"\usepackage[margin=2cm]{geometry}",
    ]
    lines += [r"\usepackage{booktabs,graphicx,longtable}", r"\begin{document}"]
    lines += [rf"\input{{tables/{table.name}}}\clearpage" for table in tables]
    return "\n".join([*lines, r"\end{document}", ""])


def html(document: Document, images: dict[str, tuple[bytes, float]], footer: str) -> str:
    """`images` has each figure's PNG and its width in inches."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    embedded = {
        name: (base64.b64encode(png).decode(), inches) for name, (png, inches) in images.items()
    }
    return environment.get_template("page.html").render(
        document=document, images=embedded, footer=footer
    )
