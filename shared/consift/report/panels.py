"""Which targets belong on one pair of axes."""

import re
from typing import NamedTuple

from consift.errors import InputError, suggestion
from consift.result import Result


class Panel(NamedTuple):
    """The points of one curve, or a single target that has units of its own."""

    name: str
    targets: range
    """Positions in the dataset's targets."""
    times: list[float] | None = None

    @property
    def is_curve(self) -> bool:
        return len(self.targets) > 1


def panels_of(result: Result) -> list[Panel]:
    spec, targets = result["spec"], result.dataset.targets
    if not result.dataset.classes and spec["curve"]:
        times = spec["curve"]["at"]
        return [
            Panel(name, range(at * len(times), (at + 1) * len(times)), times)
            for at, name in enumerate(spec["targets"])
        ]
    # A wide table does not say that its targets are one curve. f2 and a link imply it, and so do
    # names that differ only in a number, such as Q15 and Q30.
    numbered = len({re.sub(r"[\d.,]+", "0", name) for name in targets}) == 1
    implied = numbered or spec["metric"] == "f2" or spec["final_model"]["link"] != "none"
    if implied and len(targets) > 1 and not result.dataset.classes:
        return [Panel("", range(len(targets)))]
    return [Panel(name, range(at, at + 1)) for at, name in enumerate(targets)]


def panel_for(result: Result, target: str | None) -> Panel:
    """Return the panel of that name, or else that one target; the first panel for None."""
    panels, targets = panels_of(result), result.dataset.targets
    known = {name: Panel(name, range(at, at + 1)) for at, name in enumerate(targets)}
    known |= {panel.name: panel for panel in panels}
    if target is not None and target not in known:
        raise InputError(f"There is no target {target!r}. {suggestion(str(target), targets)}")
    return panels[0] if target is None else known[target]
