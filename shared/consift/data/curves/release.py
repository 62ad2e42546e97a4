"""Cumulative release: how to tell it from the values, when it is over, and its usual figures."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from consift.arrays import Floats, Ints, Mask

COMPLETE = 85.0
"""The percent from which regulators count a dosage form as dissolved."""
_HIGHEST = 130.0
"""An assay or an overfilled unit can read this far past 100%."""
_PLATEAU_FROM, _PLATEAU_GAIN, _PLATEAU_SHARE = 70.0, 2.0, 0.25
"""A curve has levelled off if it is this high, and gained this little in this last part."""
_USUAL_DIP, _RARE_DIP = 0.04, 0.15
"""As shares of the top level: what noise does to a plateau, and what it seldom does."""


class Points(NamedTuple):
    """Measurements, sorted by curve and then by time."""

    curves: Ints
    times: Floats
    values: Floats

    @staticmethod
    def of(curves: Floats, times: Floats | None = None) -> "Points":
        """`curves` has the shape (curves, times). Without `times`, they are evenly spaced."""
        rows, columns = np.nonzero(~np.isnan(curves))
        at = np.arange(curves.shape[1], dtype=float) + 1 if times is None else times
        return Points(rows, np.asarray(at[columns], float), curves[rows, columns])

    @property
    def ends(self) -> Ints:
        """The position of each curve's last point."""
        return np.flatnonzero(np.diff(self.curves, append=-1))

    @property
    def top(self) -> float:
        """The level that the higher curves reach."""
        return float(np.percentile(self.values[self.ends], 90)) if len(self.values) else np.nan

    def rise(self) -> bool:
        """Whether the curves climb, and fall no more than noise would make them."""
        ends = self.ends
        starts = np.append(0, ends[:-1] + 1)[: len(ends)]
        if not (several := ends > starts).any():
            return False
        peaks = pd.Series(self.values).groupby(self.curves).cummax().to_numpy()
        dips = np.maximum.reduceat(peaks - self.values, starts)[several]
        usual, rare = np.percentile(dips, [50, 90])
        gain = np.median((self.values[ends] - self.values[starts])[several])
        small = usual <= _USUAL_DIP * self.top and rare <= _RARE_DIP * self.top
        return bool(small and gain > 2 * usual)

    def full_release(self, in_percent: bool) -> float | None:
        """Return the value that stands for all of the dose: 100, 1, or None if it is not known."""
        if in_percent or _PLATEAU_FROM <= self.top <= _HIGHEST:
            return 100.0
        return 1.0 if COMPLETE <= 100 * self.top <= _HIGHEST else None

    def finished(self, full: float) -> Mask:
        """Return for each curve whether it is complete or level at its end, by its own values."""
        ends, percent = self.ends, self.values * 100 / full
        # Complex numbers sort by their real part first, so one search serves all curves.
        wanted = self.curves[ends] + 1j * (1 - _PLATEAU_SHARE) * self.times[ends]
        earlier = np.searchsorted(self.curves + 1j * self.times, wanted, "right") - 1
        level = (self.curves[earlier] == self.curves[ends]) & (earlier >= 0) & (earlier < ends)
        level &= np.abs(percent[ends] - percent[earlier]) <= _PLATEAU_GAIN
        over: Mask = percent[ends] >= np.where(level, _PLATEAU_FROM, COMPLETE)
        return over


def release_summaries(times: Floats, percent: Floats) -> dict[str, Floats]:
    """Return t50, t80 and the mean dissolution time of curves with the shape (rows, times).

    A curve starts from 0 at time 0, and is straight between its points. A time that it does not
    reach is NaN. The mean is that of what is released by the last point.

    >>> figures = release_summaries(np.array([10.0, 20.0]), np.array([[40.0, 60.0]]))
    >>> {name: round(float(value), 2) for name, [value] in figures.items()}
    {'t50': 15.0, 't80': nan, 'MDT': 8.33}
    """
    known = (times > 0) & ~np.isnan(percent).all(axis=0)
    time = np.append(0.0, times[known])
    level = np.maximum.accumulate(np.pad(percent[:, known], ((0, 0), (1, 0))), axis=1)
    rows, figures = np.arange(len(level)), {}
    with np.errstate(divide="ignore", invalid="ignore"):
        for share in (50, 80):
            after = (level >= share).argmax(axis=1)
            low, high = level[rows, after - 1], level[rows, after]
            crossing = time[after] - (time[after] - time[after - 1]) * (high - share) / (high - low)
            figures[f"t{share}"] = np.where(after > 0, crossing, np.nan)
        figures["MDT"] = np.diff(level) @ ((time[1:] + time[:-1]) / 2) / level[:, -1]
    return figures
