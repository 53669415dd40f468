"""Running a config."""

import copy
import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from tempocf.experiment.document import Document
from tempocf.experiment.execution import Execution
from tempocf.experiment.folder import OutputFolder
from tempocf.experiment.plan import Plan, make_plan
from tempocf.experiment.run_folder import STORE, file_names, write_run
from tempocf.experiment.runner import Run, Runner
from tempocf.experiment.store import TrialStore
from tempocf.experiment.workers import Workers
from tempocf.report.records import records
from tempocf.support.extras import require_extra
from tempocf.support.machine import thread_count
from tempocf.support.progress import progress


def _workers(threads: int | None, scheduler: str | None) -> Workers:
    if scheduler is None:
        return Workers(thread_count(threads))
    require_extra("cluster", "a scheduler")
    from tempocf.experiment.cluster import Cluster

    return Cluster(scheduler)


def run_plan(plan: Plan, folder: OutputFolder | None, threads: int | None, scheduler: str | None, fresh: bool) -> Run:
    """Compute the trials that the folder's store lacks. The caller writes the results."""
    if folder:
        folder.claim(file_names(plan))
    with (
        closing(_workers(threads, scheduler)) as workers,
        closing(TrialStore(folder.path / STORE if folder else None, fresh)) as store,
        progress(plan.name, plan.trial_count, "trials") as bar,
    ):
        return Runner(plan, Execution(workers, store), bar).run()


def run(
    config: str | os.PathLike[str] | dict[str, Any],
    set: Sequence[str] = (),
    *,
    sweep: bool = True,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> pl.DataFrame:
    """One row for each model and varied value, from a config's path, bundled name or values.

    `set` holds `KEY=VALUE` overrides. With `out`, the run is kept in that folder, and resumes from it.
    """
    if isinstance(config, dict):
        document = Document("run", copy.deepcopy(config)).with_sets(set)
    else:
        document = Document.read(os.fspath(config), set)
    plan, folder = make_plan(document, sweep), OutputFolder(Path(out)) if out else None
    finished = run_plan(plan, folder, threads, scheduler, fresh)
    if folder:
        write_run(folder, plan, finished)
    return pl.DataFrame(records(finished.results), infer_schema_length=None, strict=False)
