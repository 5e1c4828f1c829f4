"""Gives the work back: as a model file, a table, a picture or Python."""

import base64
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.inputs import Field
from ogive.errors import OgiveError
from ogive.explorer.page import Download, Panel
from ogive.explorer.workbench.answers import possible
from ogive.explorer.workbench.bench import Bench
from ogive.explorer.workbench.panels import shape_of
from ogive.figures import Points, render
from ogive.inference.mean import mean_text
from ogive.likelihoods.catalogue import LIKELIHOODS
from ogive.likelihoods.labels import Labels
from ogive.model.posterior import GP, Posterior

MODEL_NAME = "model.ogive"
MOST_ROWS_IN_CODE = 2000
MOST_TIMES = 5000
GRID_SIDES = {"curve": 500, "maps": 100}
_SCRIPT_WITH_FILE = '''import base64
from pathlib import Path
from tempfile import TemporaryDirectory

import ogive as og

# To change the model, edit this and call gp.fit_data(post.data). It lacks what og.fit adds to the intervals.
{model}

# The model file, with its rows. It gives the numbers that the page showed.
PACKED = """
{packed}"""
with TemporaryDirectory() as folder:
    path = Path(folder, "{name}")
    path.write_bytes(base64.b64decode(PACKED))
    post = og.load(path)'''


def _written(name: str, write: Callable[[Path], None]) -> Download:
    with TemporaryDirectory() as folder:
        write(Path(folder, name))
        return Download(name, Path(folder, name).read_bytes())


def model_file(bench: Bench) -> Download:
    return _written(MODEL_NAME, bench.work.require_posterior().save)


def predictions(bench: Bench) -> Download:
    """On a grid across the window, or with more than two inputs at the rows."""
    import pandas as pd

    from ogive.tables import beside, write_table

    post, side = bench.work.require_posterior(), GRID_SIDES.get(shape_of(bench.work))
    rows = post.data.x
    if side:
        grids = np.meshgrid(*(_steps(bench, column, side) for column in range(len(bench.window))))
        rows = np.column_stack([grid.ravel() for grid in grids])
    x = pd.DataFrame({field.name: field.decode(rows[:, j]) for j, field in enumerate(post.inputs.fields)})
    return _written("predictions.csv", lambda path: write_table(beside(x, post.predict(x).to_frame()), path))


def _steps(bench: Bench, column: int, count: int) -> Array:
    """Across the window. Times keep to the rows' own calendar."""
    field, (low, high) = bench.work.data.inputs.fields[column], bench.window[column]
    if field.kind != "date" and field.role != "time":
        return np.linspace(low, high, count)
    count = MOST_TIMES if len(bench.window) == 1 else count
    times = np.unique(possible(bench.work, column, np.linspace(low, high, count)))
    inside = times[(times >= low) & (times <= high)]
    return inside if len(inside) else times


def picture(panels: Sequence[Panel]) -> Download:
    figures = []
    for panel in panels:
        dots = []
        for handles in panel.handles:
            if handles.role == "data" and not handles.clear:
                on = ~np.array(handles.off)
                dots.append(Points(np.asarray(handles.x)[on], np.asarray(handles.y)[on], label="data"))
        figures.append(replace(panel.figure, layers=[*panel.figure.layers, *dots]))
    return Download("picture.png", render(figures, "png", columns=1 if panels[0].span == 6 else None))


def python(bench: Bench) -> Download:
    """The rows and every parameter, written out. Where those would not give the page's numbers, the model file."""
    post = bench.work.require_posterior()
    gp, data = post.gp.fixed(), post.data
    if callable(gp.mean):
        raise OgiveError(f"the mean is your own function, {mean_text(gp.mean)}; take the model file instead")
    if type(gp.likelihood) not in LIKELIHOODS.values():
        raise OgiveError(f"the likelihood is your own class, {gp.likelihood.name}; take the model file instead")
    options = f"mean={gp.mean!r}" + (f", transform={gp.transform!r}" if gp.transform else "")
    options += f", bounds={gp.bounds}" if gp.spec.bounds else ""
    options += f", solver={post.solver!r}"
    model = f"gp = og.GP(\n    {gp.kernel.text()!r},\n    {gp.likelihood.text()!r},\n    {options},\n)"
    if len(data) > MOST_ROWS_IN_CODE or data.filled or not _is_plain(post):
        packed = base64.encodebytes(model_file(bench).contents).decode()
        lines = [_SCRIPT_WITH_FILE.format(model=model, name=MODEL_NAME, packed=packed)]
    else:
        columns = [f"    {one.name!r}: {_column(one, data.x[:, j])}," for j, one in enumerate(data.inputs.fields)]
        y = [data.classes[int(code)] for code in data.y] if data.classes else data.y.tolist()
        extras = data.extras
        lines = ["import pandas as pd", "", "import ogive as og", "", "x = pd.DataFrame({", *columns, "})"]
        order = f", dtype=pd.CategoricalDtype({_listed(data.classes)}, True)" if gp.likelihood.ordered else ""
        lines.append(f"y = pd.Series({_listed(y)}, name={data.target!r}{order})")
        lines += [f"{name} = {_listed(values.tolist())}" for name, values in extras.items()]
        lines += ["", model, f"post = gp.fit({', '.join(['x', 'y', *(f'{name}={name}' for name in extras)])})"]
    return Download("model.py", "\n".join([*lines, "print(post.summary())", ""]).encode(errors="backslashreplace"))


def _is_plain(post: Posterior) -> bool:
    """Whether its text and its rows give its predictions. `og.fit` adds to those, as for uncertain parameters."""
    gp, rows = post.gp.fixed(), post.data.x[:: 1 + len(post.data) // 20]
    try:
        written = GP(gp.kernel.text(), gp.likelihood.text(), gp.mean, post.solver, gp.transform, bounds=gp.bounds)
        pair = [one.core.predictive(rows) for one in (post, written.fit_data(post.data))]
    except OgiveError:  # such as a kernel of the user's own
        return False
    own, plain = (one.probabilities if isinstance(one, Labels) else [one.mean, *one.interval(0.95)] for one in pair)
    return bool(np.allclose(own, plain, rtol=0, atol=1e-4 * np.ptp(own)))


def _column(field: Field, values: Any) -> str:
    if field.kind == "number":
        return _listed(values.tolist())
    if field.kind == "duration":
        return f'pd.to_timedelta({_listed(values.tolist())}, unit="D")'
    words = _listed([str(value) for value in field.decode(values)])
    if field.ordered:
        return f"pd.Categorical({words}, {_listed(field.levels)}, ordered=True)"
    if field.kind == "category":
        return f"pd.Categorical({words})"
    zone = f", utc=True).tz_convert({field.zone!r}" if field.zone else ""
    return f'pd.to_datetime({words}, format="ISO8601"{zone})'


def _listed(values: Sequence[Any]) -> str:
    """A list over several lines, each of which ends between two items."""
    items = [repr(value) for value in values]
    count = max(100 // (max(map(len, items)) + 2), 1)
    lines = (", ".join(items[start : start + count]) + "," for start in range(0, len(items), count))
    return "[\n" + textwrap.indent("\n".join(lines), " " * 8) + "\n    ]"
