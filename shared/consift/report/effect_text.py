"""Effects, interactions and stand-ins, in words."""

from collections.abc import Iterator

import numpy as np

from consift.data.curves.panels import Panel, full_release, is_stated, panels_of
from consift.report.formatting import in_prose
from consift.report.score_text import beats_mean
from consift.results.parts import Effect, FeatureScore, Interaction
from consift.results.record import Selection, cached_on_record
from consift.wording import number

_LEADING, _FURTHER = 3, 7
"""How many effects get a sentence in the headline, and how many more below the table."""
_NAMED_INTERACTIONS = 3
_NAMED_BANDS = 3
_BAND_GAP = 0.02
"""Selected channels that lie closer than this share of the axis are one band."""
_WORTH_A_SENTENCE = 0.1
"""The least strength of an interaction that is mentioned, in SDs of the target."""


def leading_effects(result: Selection, target: str | None = None) -> list[Effect]:
    """Return each column's effect on `target`, or on the one that it moves most, largest first.

    A spectrum's channels are left out: they are read as bands.
    """
    dataset = result.dataset
    channels = {name for spectrum in result.spectra or [] for name in spectrum["features"]}
    effects = [
        effect
        for effect in result.effects or []
        if target in (None, effect["target"]) and effect["feature"] not in channels
    ]
    spreads = np.ones(len(dataset.targets)) if dataset.classes else np.nanstd(dataset.y, axis=0)
    scales = {  # the points of a curve share their units
        dataset.targets[at]: float(spreads[list(panel.targets)].max()) or 1.0
        for at, (panel, _) in _panels(result).items()
    }

    def merit(effect: Effect) -> tuple[bool, float]:
        return not effect["label"], np.ptp(effect["values"]) / scales[effect["target"]]

    # The last entry of a column wins, and a clear effect is sorted after an unclear one.
    effects.sort(key=lambda effect: (effect["direction"] != "flat", merit(effect)))
    return sorted(
        {effect["column"]: effect for effect in effects}.values(), key=merit, reverse=True
    )


def effect_sentences(result: Selection) -> tuple[list[str], list[str]]:
    """Return the sentences that lead a summary, and further ones. A useless model gets none."""
    if result.predicts_nothing or not beats_mean(result):
        return [], []
    effects = [effect_sentence(result, e) for e in _worth_saying(result)[: _LEADING + _FURTHER]]
    pairs = [
        interaction_sentence(result, pair)
        for pair in (result.interactions or [])[:_NAMED_INTERACTIONS]
        if pair["strength"] >= _WORTH_A_SENTENCE
    ]
    leading = [*_spectrum_sentences(result), *effects[:_LEADING], *pairs[:1]]
    return leading, [*effects[_LEADING:], *pairs[1:]]


def effect_sentence(result: Selection, effect: Effect) -> str:
    """Return, say, "More HPMC slows release: from 10% to 30%, 22 points less at 2 h."."""
    name, direction, words = effect["column"], effect["direction"], _Wording(result, effect)
    start, end = (_value(result, name, effect[key]) for key in ("start", "end"))
    what, at = words.subject, words.when
    spread = words.size(np.ptp(effect["values"]))
    if effect["label"]:
        return f"{name} is a label, not a cause: {what} differs by up to {spread}{at} with it."
    caveat = " (it moves with other selected features, so its own part is uncertain)"
    caveat = caveat if effect["entangled"] else ""
    if direction == "flat" and (caveat or effect["feature"] in _confirmed(result)):
        return f"{name} moves {what}{at} by up to {spread}, in no clear direction{caveat}."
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
    elif words.unit:
        amount = f"{size} {'more' if rises else 'less'}"
        sentence = f"More {name} {words.verb(rises)}: from {start} to {end}, {amount}{at}"
    else:
        sentence = f"More {name} {words.verb(rises)}{at}: going from {start} to {end}, by {size}"
    return f"{sentence}{caveat}."


def interaction_sentence(result: Selection, interaction: Interaction) -> str:
    (first, second), words = interaction["features"], _Wording(result, interaction)
    return f"The effect of {first} on {words.subject}{words.when} depends on {second}."


def stand_ins_text(result: Selection, feature: FeatureScore, most: int = 3) -> str:
    """Return "a (0.97), b (0.91)", without the exact copies, which `same_as` has."""
    alike = (result.stand_ins or {}).get(feature["name"], [])
    others = [other for other in alike if other["name"] not in feature["same_as"]]
    return ", ".join(f"{other['name']} ({other['similarity']:.2f})" for other in others[:most])


class _Wording:
    """How to speak of one target."""

    def __init__(self, result: Selection, of: Effect | Interaction) -> None:
        dataset, spec, target = result.dataset, result.resolved, of["target"]
        at = dataset.targets.index(target)
        panel, full = _panels(result)[at]
        self.subject, self.when, self._is_release = target, "", False
        self._scale, self.unit = 1.0, _unit(result, target)
        if of["class"] is not None:
            self.subject = f"the chance that {target} is {of['class']}"
            self._scale, self.unit = 100.0, " points"
        elif panel.times:
            time = f"{panel.times[panel.targets.index(at)]:g}"
            self.when = f" at {time} {spec.time_unit}" if spec.time_unit else f" at time {time}"
            self.subject = panel.name or "the curve"
        if full:
            self._scale, self.unit, self._is_release = 100 / full, " points", True
            several = len(panel.targets) < len(dataset.targets)
            self.subject = f"release ({panel.name})" if several else "release"
            self.when = self.when or f" at {target}"
        elif self.unit == "%":
            self.unit = " points"

    def verb(self, rises: bool) -> str:
        up, down = ("speeds up", "slows") if self._is_release else ("raises", "lowers")
        return f"{up if rises else down} {self.subject}"

    def size(self, change: float) -> str:
        return f"{_rounded(abs(change) * self._scale, 2)}{self.unit}"


@cached_on_record
def _panels(result: Selection) -> dict[int, tuple[Panel, float | None]]:
    """By target: its panel, and what stands for the whole dose if that is known to be release."""
    dataset, spec = result.dataset, result.resolved
    by_target: dict[int, tuple[Panel, float | None]] = {}
    for panel in panels_of(dataset, spec):
        stated = is_stated(spec, panel)
        full = full_release(dataset.y[:, list(panel.targets)], spec) if stated else None
        by_target |= dict.fromkeys(panel.targets, (panel, full))
    return by_target


def _confirmed(result: Selection) -> set[str]:
    return {feature["name"] for feature in result.features if feature.get("confirmed")}


def _worth_saying(result: Selection) -> list[Effect]:
    """Only confirmed features and the user's own: the others were picked for looking good."""
    confirmed = _confirmed(result)
    is_given = result.estimate and result.estimate.get("optimistic")
    confirmed.update(result.selected if is_given else result.dataset.names(result.dataset.keep))
    return [
        effect
        for effect in leading_effects(result)
        if effect["feature"] in confirmed and effect["direction"] != "flat" and not effect["label"]
    ]


def _spectrum_sentences(result: Selection) -> Iterator[str]:
    scores = {feature["name"]: feature["score"] for feature in result.features}
    for spectrum in result.spectra or []:
        names, axis = spectrum["features"], np.array(spectrum["axis"])
        # A preprocessed model has every channel, which singles none out.
        leading = _confirmed(result) if set(names) <= set(result.selected) else set(result.selected)
        if not (chosen := [at for at, name in enumerate(names) if name in leading]):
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
    grid = next(effect["grid"] for effect in result.effects if effect["column"] == column)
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
