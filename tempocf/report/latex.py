"""A page as LaTeX tables that need only booktabs."""

import re
import unicodedata

from tempocf.report.table import Cell, Page, Table
from tempocf.support.text import printable

REPLACEMENTS = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}",
    "±": r"$\pm$", "Δ": r"$\Delta$", "†": r"$^\dagger$", "×": r"$\times$", "−": "$-$", "√": r"$\surd$",
    "≤": r"$\leq$", "≥": r"$\geq$", "≠": r"$\neq$", "≈": r"$\approx$", "∞": r"$\infty$", "→": r"$\to$",
}  # fmt: skip
REPLACEMENTS |= {digit: f"$_{at}$" for at, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")}
for _letter in "αβγδεζηθικλμνξπρστυφχψωΓΘΛΞΠΣΦΨΩ":
    _name = unicodedata.name(_letter).split()[-1].lower().replace("lamda", "lambda")
    REPLACEMENTS[_letter] = f"$\\{_name if _letter.islower() else _name.title()}$"
# More rows than this do not fit a page, and a float cannot break.
MOST_ROWS = 40
# Beyond these many characters across, a table needs a smaller font to fit an article's text width.
FONTS = {72: "", 80: r"\small", 92: r"\footnotesize", 10**9: r"\scriptsize"}


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(REPLACEMENTS.get(character, character) for character in printable(text)))


def _cell(cell: Cell, numeric: bool) -> str:
    text = escape(cell.text)
    if numeric:
        text = re.sub(r"(?<![\w.])[-+](?=\d)", r"$\g<0>$", text)
        text = re.sub(r"(?<=\d)(\{\*\}|\$\^\\dagger\$)$", r"\\rlap{\1}", text)
    return rf"\textbf{{{text}}}" if cell.best else text


def _head(table: Table) -> list[str]:
    lines, start, rules = [], 1, ""
    for name, length in table.groups:
        rules += rf"\cmidrule(lr){{{start}-{start + length - 1}}}" * bool(name)
        start += length
    if table.groups:
        lines = [
            " & ".join(rf"\multicolumn{{{length}}}{{c}}{{{escape(name)}}}" for name, length in table.groups) + r" \\",
            rules,
        ]
    return [*lines, " & ".join(escape(column.name) for column in table.columns) + r" \\"]


def table_latex(table: Table, title: str) -> str:
    pages: list[list[str]] = [[]]
    for section in table.sections:
        for start in range(0, max(len(section.rows), 1), MOST_ROWS):
            body = [r"\midrule", rf"\multicolumn{{{len(table.columns)}}}{{l}}{{\emph{{{escape(section.heading)}}}}} \\"]
            for row in section.rows[start : start + MOST_ROWS]:
                body.append(
                    " & ".join(_cell(cell, column.numeric) for cell, column in zip(row, table.columns, strict=True))
                    + r" \\"
                )
            pages += [[]] * bool(pages[-1] and len(pages[-1]) + len(body) > MOST_ROWS + 2)
            pages[-1] += body
    rows = [row for section in table.sections for row in section.rows]
    across = sum(
        max([len(column.name), *(len(row[at].text) for row in rows)]) + 2 for at, column in enumerate(table.columns)
    )
    across = max(across, *(len(section.heading) for section in table.sections))
    caption = escape(" ".join([f"{title}: {table.title}.", *table.legend]))
    opening = [
        r"\begin{table}[htbp]",
        r"\centering\setlength{\tabcolsep}{4pt}" + next(font for limit, font in FONTS.items() if across <= limit),
        rf"\caption{{{caption}}}\smallskip",
        rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in table.columns)}}}",
        r"\toprule",
        *_head(table),
    ]
    return "\n\n".join("\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]) for body in pages)


def page_latex(page: Page) -> str:
    comments = [
        r"% Needs \usepackage{booktabs}, and LuaLaTeX with a suitable font for labels in a non-Latin script.",
        *(f"% {printable(note)}" for note in page.notes),
    ]
    return "\n\n".join(["\n".join(comments), *(table_latex(table, page.title) for table in page.tables)]) + "\n"
