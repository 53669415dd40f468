"""Generated parts of the docs stand between `<!-- NAME -->` and `<!-- /NAME -->`."""

from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def with_block(page: str, name: str, content: str) -> str:
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    return f"{page[: page.index(opening)]}{opening}\n{content.strip()}\n{page[page.index(closing) :]}"


def replace_block(path: Path, name: str, content: str) -> None:
    path.write_text(with_block(path.read_text(encoding="utf-8"), name, content), encoding="utf-8")
