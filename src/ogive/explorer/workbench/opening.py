"""Starting the workbench: on nothing, an example, arrays, a table or a model."""

import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.gaps import data_without_gaps
from ogive.data.rows import Data
from ogive.data.targets import implied_likelihood
from ogive.errors import OgiveError
from ogive.explorer.page import Limits
from ogive.explorer.wire import padded
from ogive.explorer.workbench.work import Origin, Source, Start, Work, plain_rows
from ogive.files import replacing
from ogive.inference.spec import Spec
from ogive.likelihoods.base import Likelihood
from ogive.likelihoods.catalogue import as_likelihood
from ogive.likelihoods.labels import Bernoulli
from ogive.loading import load_posterior
from ogive.model.posterior import Posterior

if TYPE_CHECKING:
    from ogive.tables import ReadOptions


def blank() -> Start:
    origin = Origin("Empty plot", ((-5.0, 5.0),), heights=(-3.0, 3.0))
    spec = Spec("rbf(sd=~1, length=~1)", "noise(sd=~0.1)", mean=0.0)
    return Start(Work.of(spec, plain_rows(), origin), draws=True)


def on_posterior(post: Posterior, title: str = "") -> Start:
    notes = {name: value for name, value in post.notes.items() if name != "search"}
    work = Work.of(post.core.spec, post.data, Origin(title or post.data.target, _window(post.data), notes=notes))
    return Start(replace(work, given=post, findings=tuple(post.notes.get("search", ()))))


def on_arrays(x: Any, y: Any, y_sd: Any = None, title: str = "", **origin: Any) -> Start:
    likelihood: Likelihood = as_likelihood(implied_likelihood(y, {"y_sd": y_sd}, None))
    data = data_without_gaps(x, y, {"y_sd": y_sd}, likelihood)
    likelihood = Bernoulli() if len(data.classes) == 2 else likelihood
    work = Work.of(Spec(likelihood=likelihood), data, Origin(title or data.target, _window(data), **origin))
    return Start(work, search=True)


def on_path(path: str, options: "ReadOptions", y: str | None, x: Sequence[str]) -> Start:
    from ogive.tables.sources import read_bytes

    try:
        contents = read_bytes(path)[:]
    except OgiveError as error:
        raise OgiveError(f"cannot read {path}: {error}") from None
    return on_file(Source("standard input" if path == "-" else os.path.basename(path), contents, options), y, x)


def on_file(source: Source, y: str | None = None, x: Sequence[str] = ()) -> Start:
    """A model file, or a table whose target is by default its last column that holds no dates."""
    with _on_disk(source) as path:
        if _is_model(source.contents):
            if y or x:
                raise OgiveError(f"{source.name} is a model, which knows its columns; leave out --y and --x")
            return on_posterior(load_posterior(path), source.name)
        from ogive.tables import Table, read_dataset

        table = Table(
            path, source.options.for_target(y) if y and source.options else source.options, [y] if y else []
        )
        table.require_rows()
        inputs = table.find_all(x)
        targets = [name for name in table.names if name not in inputs and table.kind(name) != "date"]
        targets = [] if y else [name for name in targets if table.target(name).values.notna().any()]
        numeric = [name for name in targets if table.kind(name) == "number"]
        if not (y or targets):
            raise OgiveError(f"{source.name} has no column left to predict; it needs one of numbers or labels")
        found = read_dataset(path, y or (numeric if len(numeric) == 1 else targets)[-1], x, source.options)
    source = replace(source, columns=tuple(dict.fromkeys([*table.names, *found.x])))
    notes = found.schema.as_notes
    return on_arrays(found.x, found.y, title=source.name, account=found.account, source=source, notes=notes)


def _is_model(contents: bytes) -> bool:
    with (
        suppress(zipfile.BadZipFile, ValueError, NotImplementedError),
        zipfile.ZipFile(io.BytesIO(contents)) as zipped,
    ):
        return "model.json" in zipped.namelist()
    return b"model.json" in contents[:64]  # one that was cut short


@contextmanager
def _on_disk(source: Source) -> Iterator[Path]:
    """The readers take paths. Their messages name the file, but not the folder that it has here."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, re.sub(r"[^\w .()-]", "_", source.name)[-60:].strip(". ") or "file")
        try:
            with replacing(path) as file:
                file.write(source.contents)
            yield path
        except OgiveError as error:
            raise OgiveError(str(error).replace(folder + os.sep, "")) from None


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

    x = pd.DataFrame(rng.uniform(0, 10, (60, 2)), columns=["east", "north"])
    height = 40 * np.sin(x.east / 2) * np.cos(x.north / 2.5) + 4 * x.north + 2 * rng.standard_normal(len(x))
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
