"""The files that a run leaves."""

import json
from typing import TYPE_CHECKING

import polars as pl

from tempocf.data.writing import parquet_bytes
from tempocf.experiment import yaml_text
from tempocf.experiment.folder import OutputFolder
from tempocf.experiment.plan import Plan
from tempocf.experiment.results import RESULTS, describe
from tempocf.models.registry import parse_settings

if TYPE_CHECKING:
    from tempocf.experiment.runner import Run

STORE = "trials.sqlite"
LAST_FOLD = "They were chosen in the last fold, on rows that other folds test, so scores on those folds flatter them."


def winner_names(plan: Plan) -> list[str]:
    """A file for each point, if anything is tuned."""
    if not any(entry.space for point in plan.points for entry in point.entries):
        return []
    return ["best.yaml"] if len(plan.points) == 1 else [f"best-{number + 1}.yaml" for number in range(len(plan.points))]


def file_names(plan: Plan) -> list[str]:
    return [RESULTS, "manifest.json", "resolved.yaml", "trials.parquet", *winner_names(plan)]


def write_run(folder: OutputFolder, plan: Plan, run: "Run") -> None:
    folder.write_text(RESULTS, run.results.to_json())
    folder.write_text("manifest.json", json.dumps(run.results.manifest, indent=1) + "\n")
    folder.write_text("resolved.yaml", _resolved(plan))
    with folder.writing("trials.parquet") as partial:
        trials = pl.DataFrame(run.trials, infer_schema_length=None, schema_overrides={"error": pl.String})
        partial.write_bytes(parquet_bytes(trials.sort("vary", "model", "fold", "part", "params", "seed")))
    names, written = winner_names(plan), []
    for name, point in zip(names, plan.points, strict=False):
        rows = [row for row in run.results.results if row.vary == point.vary and row.error is None]
        if winners := {row.model: parse_settings(row.params) for row in rows}:
            where = ", ".join(filter(None, [plan.name, describe(point.vary)]))
            notes = [f"These settings were the best on validation data in the sweep of {where}."]
            notes += [LAST_FOLD] * (point.config.split.fold_count > 1)
            folder.write_text(name, yaml_text.dump({"notes": notes} | point.runnable(winners)))
            written.append(folder.path / name)
    if names:
        folder.remove_stale(list(folder.path.glob("best*.yaml")), written)


def _resolved(plan: Plan) -> str:
    """One YAML document for each point, with defaults, `--set` and varied values all applied."""
    documents = []
    for point in plan.points:
        tune = {
            f"models.{entry.label}.{name}": each.domain
            if isinstance(each.domain, list)
            else each.domain.model_dump(exclude_none=True)
            for entry in point.entries
            for name, each in entry.space.items()
        }
        search = point.config.sweep.model_dump(include={"search", "trials", "seed"})
        documents.append(yaml_text.dump(point.runnable() | ({"sweep": {"tune": tune} | search} if tune else {})))
    return "---\n".join(documents)
