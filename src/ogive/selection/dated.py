"""Calendar seasons in a table that has a date among its columns."""

from dataclasses import replace

from ogive.data.inputs import Inputs
from ogive.kernels.base import Kernel
from ogive.kernels.durations import Duration
from ogive.kernels.radial import Matern
from ogive.kernels.seasonal import Seasonal
from ogive.selection.contest import Contest
from ogive.selection.periods import Periodogram
from ogive.selection.timeline import Timeline

MARGIN = 3.0
MOST_HARMONICS = 6


def try_seasons(contest: Contest) -> bool:
    """Adds the seasons that show in the target or in what the fit leaves of it, and says whether they stayed."""
    best, data = contest.best, contest.best.data
    column = next((j for j, field in enumerate(data.inputs.fields) if field.kind == "date"), None)
    if column is None:
        return False
    line = Timeline.of(replace(data, inputs=Inputs((data.inputs.fields[column],)), x=data.x[:, [column]]))
    kernel: Kernel = Matern()
    names = []
    for name, period in line.calendar().items():
        signs = (best.spec.on_its_scale(data).y, best.process.left_out()[0])
        found = [Periodogram(line, data.x[:, column], values).harmonics(period, []) for values in signs]
        harmonics, sign = max(found, key=lambda one: one[1])
        if sign > 1:
            label = data.inputs.names[column]
            kernel += Seasonal(period=Duration(period), harmonics=min(harmonics, MOST_HARMONICS), columns=label)
            names.append(name)
    # Afresh, since the first fit may have taken a short length to follow the season.
    return bool(names) and contest.offer(
        f"a {' and a '.join(names)} season", best.spec.replaced(kernel=kernel), MARGIN
    )
