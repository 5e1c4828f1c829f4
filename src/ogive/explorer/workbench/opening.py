"""Starting the workbench: on nothing, an example, arrays, a table or a model."""

import io
import os
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.assignment import located
from ogive.data.gaps import data_without_gaps
from ogive.data.rows import Data
from ogive.data.targets import implied_likelihood
from ogive.errors import OgiveError, rows_numbered
from ogive.explorer.page import Limits
from ogive.explorer.wire import padded
from ogive.explorer.workbench.carrying import with_edits_of
from ogive.explorer.workbench.choice import Choice, Source, first_choice, in_page_words
from ogive.explorer.workbench.work import Origin, Start, Work, plain_rows
from ogive.inference.spec import Spec
from ogive.likelihoods.catalogue import as_likelihood
from ogive.likelihoods.labels import Bernoulli
from ogive.loading import load_posterior
from ogive.model.posterior import Posterior

if TYPE_CHECKING:
    from ogive.tables import Dataset, ReadOptions


def blank() -> Start:
    origin = Origin("Empty plot", ((-5.0, 5.0),), heights=(-3.0, 3.0))
    spec = Spec("rbf(sd=~1, length=~1)", "noise(sd=~0.1)", mean=0.0)
    return Start(Work.of(spec, plain_rows(), origin), draws=True)


def on_posterior(post: Posterior, title: str = "") -> Start:
    notes = {name: value for name, value in post.notes.items() if name != "search"}
    work = Work.of(post.core.spec, post.data, Origin(title or post.data.target, _window(post.data), notes=notes))
    return Start(replace(work, given=post, findings=tuple(post.notes.get("search", ()))))


def on_arrays(x: Any, y: Any, y_sd: Any = None, title: str = "", account: str = "") -> Start:
    spec, data = _first_guess(x, y, {"y_sd": y_sd})
    return Start(Work.of(spec, data, Origin(title or data.target, _window(data), account)), search=True)


def _first_guess(x: Any, y: Any, extras: Mapping[str, Any], roles: Any = None) -> tuple[Spec, Data]:
    likelihood = as_likelihood(implied_likelihood(y, extras, None))
    data = located(data_without_gaps(x, y, extras, likelihood, roles=roles))
    return Spec(likelihood=Bernoulli() if len(data.classes) == 2 else likelihood), data


def on_path(path: str, options: "ReadOptions", y: str | None, x: Sequence[str]) -> Start:
    from ogive.tables.sources import read_bytes

    try:
        contents = read_bytes(path)[:]
    except OgiveError as error:
        raise OgiveError(f"cannot read {path}: {error}") from None
    return on_file(Source("standard input" if path == "-" else os.path.basename(path), contents, options), y, x)


def on_file(source: Source, y: str | None = None, x: Sequence[str] = ()) -> Start:
    """A model file or a table. A table that leaves a question opens on that alone."""
    if _is_model(source.contents):
        if y or x:
            raise OgiveError(f"{source.name} is a model, which knows its columns; leave out --y and --x")
        with source.on_disk() as path:
            return on_posterior(load_posterior(path), source.name)
    choice, found = first_choice(source, y, x)
    if found is not None:
        try:
            return on_choice(choice, found)
        except OgiveError as error:
            if y:
                raise
            choice = replace(choice, question=in_page_words(str(error)))
    work = blank().work
    return Start(replace(work, origin=replace(work.origin, title=source.name, choice=choice)))


def on_choice(choice: Choice, found: "Dataset", earlier: Work | None = None) -> Start:
    """The edits of `earlier` work on the same table are kept."""
    roles = {name: role for name, role in choice.roles.items() if name in found.x}
    with rows_numbered(found.x.index):
        spec, data = _first_guess(found.x, found.y, found.extras, roles)
        account, choice = in_page_words(found.account), replace(choice, question="")
        work = Work.of(
            spec, data, Origin(choice.source.name, _window(data), account, choice, data, found.schema.as_notes)
        )
    return Start(with_edits_of(earlier, work) if earlier else work, search=True)


def _is_model(contents: bytes) -> bool:
    with (
        suppress(zipfile.BadZipFile, ValueError, NotImplementedError),
        zipfile.ZipFile(io.BytesIO(contents)) as zipped,
    ):
        return "model.json" in zipped.namelist()
    return b"model.json" in contents[:64]  # one that was cut short


def _window(data: Data) -> tuple[Limits, ...]:
    columns = data.x.T[: len(data.inputs.fields)]
    return tuple(padded(column, 0.08 if len(columns) == 1 else 0.04) for column in columns)


def _example(title: str, make: Callable[[np.random.Generator], tuple[Any, Any]]) -> Start:
    x, y = make(np.random.default_rng(1))
    return on_arrays(x, y, title=title, account="This example is simulated.")


def _waves(rng: np.random.Generator) -> tuple[Any, Any]:
    x = np.concatenate([rng.uniform(0, 4.2, 17), rng.uniform(6.4, 10, 13)])
    return x, np.sin(1.3 * x) + 0.6 * np.sin(0.5 * x + 1) + 0.15 * rng.standard_normal(len(x))


def _seasons(rng: np.random.Generator) -> tuple[Any, Any]:
    import pandas as pd

    years = np.arange(120) / 12
    season = 9 * np.sin(2 * np.pi * years) + 4 * np.cos(4 * np.pi * years)
    sales = 100 + 5 * years + 6 * np.sin(0.8 * years) + season + 2 * rng.standard_normal(len(years))
    return pd.DataFrame({"month": pd.date_range("2015-01", periods=120, freq="MS")}), pd.Series(sales, name="sales")


def _hills(rng: np.random.Generator) -> tuple[Any, Any]:
    import pandas as pd

    x = pd.DataFrame(rng.uniform(0, 10, (60, 2)), columns=["easting", "northing"])
    height = (
        40 * np.sin(x.easting / 2) * np.cos(x.northing / 2.5) + 4 * x.northing + 2 * rng.standard_normal(len(x))
    )
    return x, height.rename("height")


def _recipe(rng: np.random.Generator) -> tuple[Any, Any]:
    import pandas as pd

    x = pd.DataFrame({"heat": rng.uniform(40, 120, 80), "hours": rng.uniform(1, 9, 80)})
    x["solvent"] = rng.choice(["ethanol", "toluene", "water"], len(x))
    made = 70 - ((x.heat - 88) / 9) ** 2 + 18 * np.tanh(x.hours / 3 - 1) + 8 * (x.solvent == "ethanol")
    return x, (made + 1.5 * rng.standard_normal(len(x))).rename("yield")


EXAMPLES = {"A curve with a gap": _waves, "Ten years of sales": _seasons, "A map": _hills, "Three inputs": _recipe}


def on_example(title: str) -> Start:
    return _example(title, EXAMPLES[title]) if title in EXAMPLES else blank()
