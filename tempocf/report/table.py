"""The one table model. Its text is raw: each format escapes it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

INTERVAL = "95% interval"


@dataclass(frozen=True)
class Cell:
    text: str
    best: bool = False


@dataclass(frozen=True)
class Column:
    name: str
    # A heading that neighbouring columns share.
    group: str = ""
    numeric: bool = True


@dataclass(frozen=True)
class Section:
    heading: str
    rows: list[list[Cell]]


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    sections: list[Section]
    # How many leading columns say what a row is, and are repeated if the table must be cut in parts.
    keys: int = 1
    legend: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for section in self.sections for row in section.rows]

    def room_for_spreads(self) -> Iterator[list[str]]:
        """For each row and cell, the " ± sd" whose room it must leave, so that a column's means line up."""
        spreads = [
            max((cell.text[cell.text.index(" ±") :] for cell in cells if " ±" in cell.text), key=len, default="")
            for cells in zip(*self.rows, strict=True)
        ]
        for row in self.rows:
            yield ["" if " ±" in cell.text else spread for cell, spread in zip(row, spreads, strict=True)]

    def cut_to(self, widths: list[int], room: int) -> list["Table"]:
        """Parts that fit the room, given each column's width. A group stays whole, and Δ stays with its interval."""
        keys = list(range(self.keys))
        parts, others = [keys], range(self.keys, len(widths))
        for _, run in groupby(others, lambda at: self.columns[at].group or at - (self.columns[at].name == INTERVAL)):
            together = list(run)
            if parts[-1] != keys and sum(widths[at] for at in parts[-1] + together) > room:
                parts.append(keys)
            parts[-1] = parts[-1] + together
        return [self._with_columns(chosen) for chosen in parts]

    def _with_columns(self, chosen: list[int]) -> "Table":
        sections = [replace(each, rows=[[row[at] for at in chosen] for row in each.rows]) for each in self.sections]
        return replace(self, columns=[self.columns[at] for at in chosen], sections=sections)

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each run of columns with one group, and its length. Empty if there are no groups."""
        runs: list[tuple[str, int]] = []
        for column in self.columns:
            runs.append((column.group, runs.pop()[1] + 1 if runs and runs[-1][0] == column.group else 1))
        return runs if any(name for name, _ in runs) else []


@dataclass(frozen=True)
class Page:
    title: str
    tables: list[Table]
    notes: list[str]
