"""tempocf by itself, on large sets and odd shapes. Each function gives one table."""

from functools import partial

from benchmarks.harness import (
    WORK,
    Finished,
    catalogue_file,
    config,
    markdown,
    own,
    run_config,
    synthetic_file,
    tempocf,
)
from benchmarks.peers import KINDS, in_turns

SIZES = {"1M": (1_000_000, 6250, 8500), "10M": (10_000_000, 62_500, 27_000), "32M": (32_000_000, 200_000, 85_000)}
SHAPES = {
    "1M over 300,000 items": (1_000_000, 10_000, 300_000),
    "1M from 400,000 users": (1_000_000, 400_000, 100_000),
    "1M from 50 users": (1_000_000, 50, 100_000),
    "1M with 85-letter ids": (*SIZES["1M"], True),
}
SCORED = [kind for kind in KINDS if kind not in ("popular", "multiplicative")]


def cost(finished: Finished) -> str:
    return f"{finished.seconds:.1f} s, {finished.megabytes / 1024:.1f} GB"


def _evaluations(files: dict[str, object], models: dict[str, dict[str, object]]) -> str:
    rows = [
        [
            name,
            *(
                cost(run_config("evaluate", config("size", data={"source": path}, models={"M": settings})))
                for path in files.values()
            ),
        ]
        for name, settings in models.items()
    ]
    return markdown(["From file to MAE", *files], rows)


def _real_and_large() -> dict[str, object]:
    real = {name.upper(): catalogue_file(name) for name in ("ml-100k", "ml-1m")}
    return real | {name: synthetic_file(*SIZES[name]) for name in ("10M", "32M")}


def scale() -> str:
    return _evaluations(_real_and_large(), {f"`{kind}`": {"kind": kind} for kind in SCORED})


def shapes() -> str:
    models: dict[str, dict[str, object]] = {
        f"`mf`, {count} factors": {"kind": "mf", "factors": count} for count in (10, 100)
    }
    models |= {f"`{kind}`": {"kind": kind} for kind in SCORED[2:]}
    return _evaluations({name: synthetic_file(*shape) for name, shape in SHAPES.items()}, models)


def commands() -> str:
    columns, out = {}, WORK / "commands"
    for name, path in _real_and_large().items():
        plan = config("commands", data={"source": path}, sweep={"tune": {"models.MF.learning_rate": [0.03, 0.06]}})
        model, test = out / "MF.npz", out / "test.csv"
        steps = {
            "inspect": [path],
            "init": [path],
            "split": [plan, "--out", out],
            "train": [plan, "--out", out],
            "predict": [model, test, "--out", out / "predicted.csv"],
            "recommend": [model, "--out", out / "lists.csv"],
            "update": [model, test, "--out", out / "updated.npz"],
            "sweep": [plan, "--out", out, "--fresh"],
            "report": [out],
        }
        columns[name] = {command: cost(tempocf(command, *arguments)) for command, arguments in steps.items()}
    return markdown(
        ["With `mf`", *columns], [[f"`{step}`", *(column[step] for column in columns.values())] for step in steps]
    )


def api() -> str:
    columns = {name: own("every_model", 2, path=path, kinds=KINDS) for name, path in _real_and_large().items()}
    cells = [
        [" / ".join(f"{seconds:.2g}" for seconds in column[kind]) for column in columns.values()] for kind in KINDS
    ]
    return markdown(
        ["Fit / predict / list / update", *columns],
        [[f"`{kind}`", *row] for kind, row in zip(KINDS, cells, strict=True)],
    )


def growth() -> str:
    small, large = (synthetic_file(*SIZES[name]) for name in ("1M", "10M"))
    loads = [own("load", 2, path=path, repeats=3)["load_s"] for path in (small, large)]
    rows = [
        ["Load, on two threads", f"{loads[0]:.2f}", f"{loads[1]:.2f}", f"{loads[1] / loads[0]:.1f}×", "10×", "", ""]
    ]
    for kind, rounds, repeats in (("mf", 3, 5), ("time-weight", 1, 1), ("drift", 1, 1)):
        fit = partial(own, "fit", settings={"kind": kind}, repeats=repeats)
        few, one, two = in_turns(
            rounds, partial(fit, 1, path=small), partial(fit, 1, path=large), partial(fit, 2, path=large)
        )
        work = one["pairs"] / few["pairs"] if kind == "time-weight" else 10
        rows.append(
            [
                f"Fit `{kind}`",
                f"{few['fit_s']:.2f}",
                f"{one['fit_s']:.2f}",
                f"{one['fit_s'] / few['fit_s']:.1f}×",
                f"{work:.3g}×",
                f"{one['fit_s'] / two['fit_s']:.2f}×",
                "yes" if one["digest"] == two["digest"] else "no",
            ]
        )
    return markdown(
        ["One thread", "1M, s", "10M, s", "Time grows", "Work grows", "Two threads gain", "Same result"], rows
    )
