"""A page in the terminal. A table too wide for it is cut between columns, never inside a number."""

from itertools import groupby

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from tempocf.report.table import Cell, Page, Table
from tempocf.support.text import printable

GAP = 2
# Bold is lost in a pipe or a log, so the best is marked too.
BEST = "<"
MARKS = f"{BEST}*†"
LONGEST_LABEL = 36


def print_page(page: Page, console: Console) -> None:
    console.print(Text(printable(page.title), "bold"))
    for table in page.tables:
        console.print()
        print_table(table, console)
    marked = any(
        cell.best for table in page.tables for section in table.sections for row in section.rows for cell in row
    )
    notes = [f"{BEST} marks the best of its block."] * marked + page.notes
    if notes:
        console.print()
    for note in notes:
        for number, line in enumerate(Text(printable(note)).wrap(console, max(console.width - 2, 10))):
            console.print(Text(("  " if number else "- ") + line.plain.rstrip()))


def print_table(table: Table, console: Console) -> None:
    rows = [row for section in table.sections for row in section.rows]
    columns = [_aligned([row[at] for row in rows], column.numeric) for at, column in enumerate(table.columns)]
    widths = [
        max(map(cell_len, [printable(column.name), *texts]))
        for column, texts in zip(table.columns, columns, strict=True)
    ]
    widths = [
        width if column.numeric else min(width, LONGEST_LABEL)
        for width, column in zip(widths, table.columns, strict=True)
    ]

    def line(chosen: list[int], texts: list[str], styles: list[str]) -> None:
        pieces = [chop_cells(text, widths[at]) or [""] for at, text in zip(chosen, texts, strict=True)]
        for depth in range(max(map(len, pieces))):
            cells = []
            for at, piece, style in zip(chosen, pieces, styles, strict=True):
                text = piece[depth] if depth < len(piece) else ""
                padding = " " * (widths[at] - cell_len(text))
                cells.append(Text(padding + text if table.columns[at].numeric else text + padding, style))
            joined = Text(" " * GAP).join(cells)
            joined.rstrip()
            console.print(joined, soft_wrap=True)

    if table.title:
        console.print(Text(printable(table.title), "bold"))
    for number, chosen in enumerate(_parts(table, widths, console.width)):
        if number:
            console.print()
        if table.groups:
            console.print(Text(_group_line(table, chosen, widths), "bold"), soft_wrap=True)
        line(chosen, [printable(table.columns[at].name) for at in chosen], ["bold"] * len(chosen))
        console.print("─" * min(console.width, sum(widths[at] + GAP for at in chosen) - GAP), style="dim")
        place = 0
        for section in table.sections:
            if section.heading:
                console.print(Text(printable(section.heading), "cyan"))
            for row in section.rows:
                line(chosen, [columns[at][place] for at in chosen], ["bold" * row[at].best for at in chosen])
                place += 1
    if table.legend:
        console.print(Text(printable(" ".join(table.legend)), "dim"))


def _aligned(cells: list[Cell], numeric: bool) -> list[str]:
    """Pad numbers on the right, so that their digits line up whatever follows them."""
    texts = [printable(cell.text) + BEST * cell.best for cell in cells]
    if not numeric:
        return texts
    tails = [len(text) - len(text.partition(" ±")[0].rstrip(MARKS)) for text in texts]
    return [text + " " * (max(tails) - tail) for text, tail in zip(texts, tails, strict=True)]


def _parts(table: Table, widths: list[int], room: int) -> list[list[int]]:
    """Columns of one group stay together, as do a difference and its interval."""
    keys, others = list(range(table.keys)), range(table.keys, len(widths))
    parts = [list(keys)]
    for _, run in groupby(
        others, lambda at: table.columns[at].group or at - (table.columns[at].name == "95% interval")
    ):
        together = list(run)
        if len(parts[-1]) > len(keys) and sum(widths[at] + GAP for at in parts[-1] + together) - GAP > room:
            parts.append(list(keys))
        parts[-1] += together
    return parts


def _group_line(table: Table, chosen: list[int], widths: list[int]) -> str:
    spans = []
    for name, run in groupby(chosen, lambda at: table.columns[at].group):
        width = sum(widths[at] + GAP for at in run) - GAP
        spans.append(f" {printable(name)} ".center(width, "─") if name else " " * width)
    return (" " * GAP).join(spans)
