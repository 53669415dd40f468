"""From a document to the checked points of an experiment. Nothing here loads data or imports a kernel."""

import copy
import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from tempocf.data.catalogue import is_named
from tempocf.experiment.document import Document
from tempocf.experiment.keys import Raw, assign, block, overlap, split_key
from tempocf.experiment.search import Choice, Dimension, trial_count
from tempocf.experiment.settings import MAX_TRIALS, Config, Range, SweepSettings
from tempocf.models.registry import parse_settings
from tempocf.models.settings import ModelSettings
from tempocf.support.errors import InputError, suggest
from tempocf.support.extras import require_extra
from tempocf.support.validation import KeyPath, SettingError, validated

MAX_POINTS = 10_000
VARIABLE = ("data", "split", "models", "evaluate")


@dataclass(frozen=True)
class Entry:
    """One model at one point: a row of the results."""

    label: str
    settings: ModelSettings
    space: dict[str, Dimension]

    def with_choice(self, choice: Choice) -> ModelSettings:
        return parse_settings(self.settings.model_dump() | choice, ("models", self.label))


@dataclass(frozen=True)
class Point:
    """One combination of the varied values."""

    vary: dict[str, Any]
    config: Config
    entries: list[Entry]

    @property
    def baseline(self) -> str:
        wanted = self.config.evaluate.baseline
        return wanted if wanted in self.config.models else self.entries[0].label

    def seeds(self, settings: ModelSettings) -> range:
        return range(self.config.evaluate.seeds if settings.is_random else 1)

    def trial_count(self, entry: Entry) -> int:
        return self.config.split.fold_count * (
            trial_count(entry.space, self.config.sweep) + len(self.seeds(entry.settings))
        )

    def runnable(self, models: dict[str, ModelSettings] | None = None) -> Raw:
        """A config for this point alone, with every model setting spelled out."""
        models = models or {entry.label: entry.settings for entry in self.entries}
        data, split = self.config.data.model_dump(exclude_defaults=True), self.config.split.written()
        for owner, key in ((data, "source"), (split, "test_file")):
            if key in owner and not is_named(owner[key]):
                owner[key] = str(Path(owner[key]).resolve())
        evaluate = self.config.evaluate.model_dump(exclude_none=True)
        evaluate["baseline"] = self.baseline if self.baseline in models else next(iter(models))
        written = {label: settings.model_dump(exclude_none=True) for label, settings in models.items()}
        return {"data": data, "split": split, "models": written, "evaluate": evaluate}

    def matches(self, when: dict[str, Any]) -> bool:
        return _matches(when, self.config.model_dump(mode="json"))


@dataclass(frozen=True)
class Plan:
    name: str
    config: Config
    points: list[Point]

    @property
    def trial_count(self) -> int:
        return sum(point.trial_count(entry) for point in self.points for entry in point.entries)


def make_plan(document: Document, sweeping: bool) -> Plan:
    """`evaluate` is the sweep with nothing varied and nothing tuned."""
    with document.locating():
        sweep = validated(SweepSettings, document.raw.get("sweep", {}), ("sweep",))
        axes = {key: values for key, values in sweep.vary.items() if _varied_paths(document, key)}
        if sweep.pivot not in (None, *sweep.vary) and not document.was_set(("sweep", "vary", sweep.pivot or "")):
            raise SettingError(("sweep", "pivot"), f"is not a varied key; {suggest(str(sweep.pivot), sweep.vary)}")
    if (count := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise InputError(f"sweep.vary makes {count:,} combinations, and the limit is {MAX_POINTS:,}")
    combinations = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    if not sweeping and "source" not in block(document.raw, "data") and "data.source" in axes:
        raise InputError(f"{document.origin} gives data.source only in its sweep block; use `sweep`, or --set it")
    points = [_point(document, vary, sweep, sweeping) for vary in (combinations if sweeping else [{}])]
    plan = Plan(document.name, points[0].config, points)
    if plan.trial_count > MAX_TRIALS:
        raise InputError(
            f"this run has {plan.trial_count:,} trials, and the limit is {MAX_TRIALS:,}; "
            "shrink the grid, or use search: random with a trials budget"
        )
    return plan


def _varied_paths(document: Document, key: str) -> list[tuple[str, ...]]:
    if key.split(".")[0] not in VARIABLE or key in ("evaluate", "evaluate.metrics"):
        raise SettingError(
            ("sweep", "vary", key), "only data, split, models and evaluate keys can vary, and not metrics"
        )
    return document.open_paths("vary", key, document.raw)


def _matches(when: dict[str, Any], values: Raw) -> bool:
    def value_at(key: str) -> Any:
        *parents, last = split_key(key, values)
        owner = values
        for parent in parents:
            owner = block(owner, parent)
        return owner.get(last)

    return all(value_at(key) == wanted for key, wanted in when.items())


def _point(document: Document, vary: dict[str, Any], sweep: SweepSettings, sweeping: bool) -> Point:
    raw = copy.deepcopy(document.raw)
    filled: dict[Any, KeyPath] = {}

    def fill(section: str, key: str, value: Any) -> None:
        for path in document.open_paths(section, key, raw):
            # A block adds to what is there, so that it need name only what differs.
            changes = (
                {(*path, name): inner for name, inner in value.items()}
                if isinstance(value, dict) and len(path) == 1
                else {path: value}
            )
            for place, inner in changes.items():
                assign(raw, ".".join(place), inner)
                filled[place] = ("sweep", section, key)

    with document.locating(filled):
        for key, value in vary.items():
            fill("vary", key, value)
        for case in sweep.cases:
            for key, value in case.set.items() if _matches(case.when, raw) else ():
                fill("cases", key, value)
        _resolve_paths(raw, document, filled)
        config = validated(Config, raw)
        models = {label: parse_settings(values, ("models", label)) for label, values in config.models.items()}
        _check_labels(config, document)
    spaces = _spaces(document, raw, models, sweep, vary) if sweeping else {}
    return Point(vary, config, [Entry(label, settings, spaces.get(label, {})) for label, settings in models.items()])


def _resolve_paths(raw: Raw, document: Document, filled: dict[Any, KeyPath]) -> None:
    for section, key in (("data", "source"), ("split", "test_file")):
        value = block(raw, section).get(key)
        if isinstance(value, str) and value and not is_named(value):
            folder = Path() if document.was_set(filled.get((section, key), (section, key))) else document.folder
            path = folder / (Path(value).expanduser() if value.startswith("~/") else value)
            raw[section][key] = f"./{path}" if is_named(str(path)) else str(path)


def _check_labels(config: Config, document: Document) -> None:
    """A label that `--set` has removed is no typo: what names it is passed over."""
    known = [*config.models, *document.labels_in_file]
    uses: list[tuple[KeyPath, Any]] = [(("evaluate", "baseline"), [config.evaluate.baseline or known[0]])]
    uses += [(("claims", at), claim.model + claim.rivals) for at, claim in enumerate(config.claims)]
    uses += [
        (("paper", "figures", at), each.values) for at, each in enumerate(config.paper.figures if config.paper else [])
    ]
    for path, labels in uses:
        if unknown := [label for label in labels if label not in known]:
            raise SettingError(path, f'there is no model "{unknown[0]}"; {suggest(unknown[0], config.models)}')


def _spaces(
    document: Document, raw: Raw, models: dict[str, ModelSettings], sweep: SweepSettings, vary: dict[str, Any]
) -> dict[str, dict[str, Dimension]]:
    if sweep.tune and sweep.search == "tpe":
        require_extra("tune", "search: tpe")
    spaces: dict[str, dict[str, Dimension]] = {label: {} for label in models}
    # A key for one model comes last, and so overrides one for all.
    for key in sorted(sweep.tune, key=lambda key: not key.startswith("models.*.")):
        place = ("sweep", "tune", key)
        with document.locating({("models",): place}):
            if len(split_key(key, raw)) != 3 or not key.startswith("models.") or key.endswith(".kind"):
                raise SettingError(place, "only a model's settings can be tuned, as in models.*.factors")
            domain = _domain(sweep.tune[key], place, sweep)
            for path in document.open_paths("tune", key, raw):
                if any(
                    overlap(path, varied) and len(varied) == 3
                    for each in vary
                    for varied in _varied_paths(document, each)
                ):
                    raise SettingError(place, "a setting cannot be both varied and tuned")
                _, label, name = path
                dimension = Dimension.of(domain, _is_integer(models[label], name))
                for value in dimension.extremes:
                    parse_settings(raw["models"][label] | {name: value}, ("models", label))
                spaces[label][name] = dimension
    return spaces


def _domain(written: Any, place: KeyPath, sweep: SweepSettings) -> list[Any] | Range:
    if not isinstance(written, dict):
        if written == []:
            raise SettingError(place, "the list is empty")
        return written if isinstance(written, list) else [written]
    domain = validated(Range, written, place)
    if sweep.search == "grid" and not domain.steps:
        raise SettingError(place, "a grid needs a list, or a range with steps; or use search: random")
    return domain


def _is_integer(settings: ModelSettings, name: str) -> bool:
    def has_int(annotation: Any) -> bool:
        return annotation is int or any(map(has_int, get_args(annotation)))

    return name in type(settings).model_fields and has_int(type(settings).model_fields[name].annotation)
