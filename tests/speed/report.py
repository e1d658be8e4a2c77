"""Prints results as Markdown tables, or with all their figures as lines of JSON."""

import json
from dataclasses import dataclass

from .processes import Sample


@dataclass(frozen=True)
class Row:
    cells: list[str]
    # None where the run was too small to tell, or had nothing to compare with.
    is_met: bool | None
    figures: dict[str, Sample]


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def heading(columns: list[str]) -> str:
    return f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|"


def as_markdown(row: Row) -> str:
    met = {True: "yes", False: "**no**", None: ""}[row.is_met]
    return f"| {' | '.join([*row.cells, met])} |"


def as_json(name: str, row: Row) -> str:
    return json.dumps({"name": name, "title": row.cells[0], "met": row.is_met, **row.figures})
