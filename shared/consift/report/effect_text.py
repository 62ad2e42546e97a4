"""Effects, interactions, stand-ins and the front, in words."""

from collections.abc import Iterator

import numpy as np

from consift.data.curves.panels import Panel, full_release, is_stated, panels_of
from consift.report.formatting import in_prose
from consift.report.score_text import beats_mean
from consift.results.parts import Effect, Interaction
from consift.results.record import Selection, cached_on_record
from consift.wording import number

_LEADING, _FURTHER = 3, 7
"""How many effects get a sentence in the headline, and how many more below the table."""
_NAMED_INTERACTIONS = 3
_NAMED_BANDS = 3
_NAMED_AT_THE_KNEE = 6
_WORTH_THE_SAVING = 0.8
"""The knee is mentioned if it has at most this share of the selection's features."""
_BAND_GAP = 0.02
"""Selected channels that lie closer than this share of the axis are one band."""
_WORTH_A_SENTENCE = 0.1
"""The least strength of an interaction that is mentioned, in SDs of the target."""


def leading_effects(result: Selection) -> list[Effect]:
    """Return each column's effect on the target that it moves most, the largest first."""
    dataset = result.dataset
    spreads = np.ones(len(dataset.targets)) if dataset.classes else np.nanstd(dataset.y, axis=0)
    scales = {  # the points of a curve share their units
        dataset.targets[at]: float(spreads[list(panel.targets)].max()) or 1.0
        for at, (panel, _) in _panels(result).items()
    }

    def merit(effect: Effect) -> tuple[bool, bool, bool, float]:
        size = abs(effect["change"]) / scales[effect["target"]]
        return not effect["label"], effect["direction"] != "flat", not effect["entangled"], size

    leading: dict[str, Effect] = {}
    for effect in sorted(result.effects or [], key=merit, reverse=True):
        leading.setdefault(effect["column"], effect)
    return list(leading.values())


def effect_sentences(result: Selection) -> Iterator[str]:
    """Yield the few sentences that lead a summary. A model no better than the mean gets none."""
    if not beats_mean(result):
        return
    yield from _spectrum_sentences(result)
    for effect in _worth_saying(result)[:_LEADING]:
        yield effect_sentence(result, effect)
    for interaction in (result.interactions or [])[:1]:
        if interaction["strength"] >= _WORTH_A_SENTENCE:
            yield interaction_sentence(result, interaction)


def further_sentences(result: Selection) -> list[str]:
    """Return what `effect_sentences` leaves for later."""
    if result.predicts_nothing or not beats_mean(result):
        return []
    effects = _worth_saying(result)[_LEADING : _LEADING + _FURTHER]
    pairs = (result.interactions or [])[1:_NAMED_INTERACTIONS]
    return [effect_sentence(result, effect) for effect in effects] + [
        interaction_sentence(result, own) for own in pairs if own["strength"] >= _WORTH_A_SENTENCE
    ]


def effect_sentence(result: Selection, effect: Effect) -> str:
    """Return, say, "More HPMC slows release: from 10% to 30%, 22 points less at 2 h."."""
    name, direction, words = effect["column"], effect["direction"], _Wording(result, effect)
    start, end = (_value(result, name, effect[key]) for key in ("start", "end"))
    what, at = words.subject, words.when
    if effect["label"]:
        return (
            f"{name} is a label, not a cause: {what} differs by up to "
            f"{words.size(np.ptp(effect['values']))}{at} between its values."
        )
    if direction == "flat":
        return f"{name} has no clear effect of its own on {what}{at}."
    size, rises = words.size(effect["change"]), effect["change"] > 0
    apart = f"{size} {'higher' if rises else 'lower'}"
    if effect["end"] is None:
        sentence = f"Where {name} is blank, {what}{at} is {apart} than where it is {start}"
    elif direction == "differs":
        sentence = f"With {name} {end}, {what}{at} is {apart} than with {start}"
    elif direction in ("peaks", "dips"):
        extreme = "highest" if rises else "lowest"
        sentence = f"With {name} near {end}, {what}{at} is {extreme}: {apart} than with {start}"
    elif effect["kind"] == "flag":
        sentence = f"Having {name} {words.verb(rises)} by {size}{at}"
    elif words.has_unit:
        amount = f"{size} {'more' if rises else 'less'}"
        sentence = f"More {name} {words.verb(rises)}: from {start} to {end}, {amount}{at}"
    else:
        sentence = f"More {name} {words.verb(rises)}{at}: going from {start} to {end}, by {size}"
    doubt = " (it moves with other selected features, so its own part is uncertain)"
    return f"{sentence}{doubt if effect['entangled'] else ''}."


def interaction_sentence(result: Selection, interaction: Interaction) -> str:
    (first, second), words = interaction["features"], _Wording(result, interaction)
    return f"The effect of {first} on {words.subject}{words.when} depends on {second}."


def stand_ins_text(result: Selection, feature: str, most: int = 5) -> str:
    """Return "a (0.97), b (0.91)", without the exact copies, which `same_as` has."""
    copies = next(own["same_as"] for own in result.features if own["name"] == feature)
    others = [own for own in (result.stand_ins or {}).get(feature, []) if own["name"] not in copies]
    return ", ".join(f"{own['name']} ({own['similarity']:.2f})" for own in others[:most])


def front_sentence(result: Selection) -> str | None:
    """Return a sentence about the knee, if it has clearly fewer features than the selection."""
    knee = next((point for point in result.front or [] if point["knee"]), None)
    if knee is None or len(knee["features"]) > _WORTH_THE_SAVING * len(result.selected):
        return None
    count = len(knee["features"])
    names = f": {in_prose(knee['features'])}" if count <= _NAMED_AT_THE_KNEE else ""
    verb, best = "does" if count == 1 else "do", result.front[-1]
    scores = f"{result.spec['metric']} {number(knee['score'])}"
    if best is not knee:
        scores += f", against {number(best['score'])} with {len(best['features'])}"
    return f"Just {count} {verb} nearly as well in the search ({scores}){names}."


def front_caption(result: Selection) -> str:
    model = result.front[0]["model"].replace("_", " ") if result.front else "one model"
    return (
        f"The best subset found of each size, all scored by {model} on the same splits. These rows "
        "also chose the subsets, so compare the points with each other, and not with the estimate."
    )


class _Wording:
    """How to speak of one target."""

    def __init__(self, result: Selection, of: Effect | Interaction) -> None:
        dataset, spec, target = result.dataset, result.resolved, of["target"]
        at = dataset.targets.index(target)
        panel, full = _panels(result)[at]
        self.subject, self.when, self._is_release = target, "", False
        self._scale, self._unit = 1.0, _unit(result, target)
        if of["class"] is not None:
            self.subject = f"the chance that {target} is {of['class']}"
            self._scale, self._unit = 100.0, " points"
        elif panel.times:
            time = f"{panel.times[panel.targets.index(at)]:g}"
            self.when = f" at {time} {spec.time_unit}" if spec.time_unit else f" at time {time}"
            self.subject = panel.name or "the curve"
        if full:
            self._scale, self._unit, self._is_release = 100 / full, " points", True
            several = len(panel.targets) < len(dataset.targets)
            self.subject = f"release ({panel.name})" if several else "release"
            self.when = self.when or f" at {target}"
        elif self._unit == "%":
            self._unit = " points"

    @property
    def has_unit(self) -> bool:
        return bool(self._unit)

    def verb(self, rises: bool) -> str:
        up, down = ("speeds up", "slows") if self._is_release else ("raises", "lowers")
        return f"{up if rises else down} {self.subject}"

    def size(self, change: float) -> str:
        return f"{_rounded(abs(change) * self._scale, 2)}{self._unit}"


@cached_on_record
def _panels(result: Selection) -> dict[int, tuple[Panel, float | None]]:
    """By target: its panel, and what stands for the whole dose if that is known to be release."""
    dataset, spec = result.dataset, result.resolved
    found: dict[int, tuple[Panel, float | None]] = {}
    for panel in panels_of(dataset, spec):
        stated = is_stated(spec, panel)
        full = full_release(dataset.y[:, list(panel.targets)], spec) if stated else None
        found |= dict.fromkeys(panel.targets, (panel, full))
    return found


def _worth_saying(result: Selection) -> list[Effect]:
    """Only confirmed features and the user's own: the others were picked for looking good."""
    confirmed = {own["name"] for own in result.features if own.get("confirmed")}
    is_given = result.estimate and result.estimate.get("optimistic")
    confirmed.update(result.selected if is_given else result.dataset.names(result.dataset.keep))
    channels = {name for spectrum in result.spectra or [] for name in spectrum["features"]}
    return [
        effect
        for effect in leading_effects(result)
        if effect["feature"] in confirmed and effect["feature"] not in channels
        if effect["direction"] != "flat" and not effect["label"]
    ]


def _spectrum_sentences(result: Selection) -> Iterator[str]:
    selected = set(result.selected)
    scores = {own["name"]: own["score"] for own in result.features if own["name"] in selected}
    for spectrum in result.spectra or []:
        names, axis = spectrum["features"], np.array(spectrum["axis"])
        if not (chosen := [at for at, name in enumerate(names) if name in selected]):
            continue
        gap = max(_BAND_GAP * np.ptp(axis), 1.5 * np.median(np.diff(axis)))
        bands = np.split(chosen, np.flatnonzero(np.diff(axis[chosen]) > gap) + 1)
        bands.sort(key=lambda band: -sum(scores[names[at]] for at in band))
        spans = [
            " to ".join(dict.fromkeys(f"{axis[at]:g}" for at in (band[0], band[-1])))
            for band in bands[:_NAMED_BANDS]
        ]
        yield f"Of the channels {spectrum['name']}, those at {in_prose(spans)} matter most."


def _value(result: Selection, column: str, value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "blank"
    grid = next(own["grid"] for own in result.effects if own["column"] == column)
    # Enough digits to tell the ends apart, as of years or of a pH.
    width = (grid[-1] - grid[0]) or abs(value) or 1
    digits = 3 + max(0, int(np.log10(max(abs(value) / width, 1))))
    return f"{_rounded(value, digits)}{_unit(result, column)}"


def _unit(result: Selection, column: str) -> str:
    unit = result.dataset.units.get(column, "")
    return f" {unit}" if unit not in ("", "%") else unit


def _rounded(value: float, digits: int) -> str:
    if not 1e-4 <= abs(value) < 1e9:
        return number(value) if value else "0"
    if abs(value) >= 10**digits:
        return f"{value:.0f}"
    return np.format_float_positional(value, digits, fractional=False, trim="-")
