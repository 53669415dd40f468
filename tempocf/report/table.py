"""The one table model. Its text is raw: each format escapes it."""

from dataclasses import dataclass, field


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
