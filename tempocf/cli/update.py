import logging
from pathlib import Path
from typing import Annotated

import typer

from tempocf.cli import options
from tempocf.cli.output import emit
from tempocf.support.errors import InputError

log = logging.getLogger(__name__)


def command(
    model: options.ModelFile,
    ratings: Annotated[Path, typer.Argument(help="The new ratings.", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the model. It may be MODEL itself.")],
    sets: options.Sets = None,
    threads: options.Threads = None,
    force: options.Force = False,
) -> None:
    """Teach a saved model new ratings, users and items."""
    options.require_not_input(out, ratings)
    keys = options.data_keys(sets)
    from tempocf.api.recommender import load_model
    from tempocf.models.saving import is_model_file

    if out.exists() and not force and not is_model_file(out):
        raise InputError(f"{out} exists and is no model; choose another --out, or use --force")
    recommender = load_model(model, threads)
    update = recommender.update(ratings, **keys)
    recommender.save(out)
    log.info(
        "Learned %s ratings, with %s new users and %s new items.",
        *(f"{count:,}" for count in (update.learned, update.new_users, update.new_items)),
    )
    if update.already_known:
        log.info("The model already had %s of the rows, and did not learn them again.", f"{update.already_known:,}")
    if update.late:
        log.info(
            "%s ratings are older than their user's latest. They are learned now, and kept at their own time.",
            f"{update.late:,}",
        )
    if update.off_scale:
        low, high = recommender.model.state["rating_range"]
        log.warning("%s ratings lie outside the model's scale of %g to %g.", f"{update.off_scale:,}", low, high)
    emit(f"{out}\n")
