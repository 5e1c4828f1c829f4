"""Ranks models of the same rows by their evidence and by cross-validation."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive import progress
from ogive.arrays import Array, ColumnLike, Seed, TableLike
from ogive.data.assignment import columns_with, located
from ogive.data.folds import FOLDS, Scheme, scheme_for
from ogive.data.gaps import data_without_gaps
from ogive.data.rows import Data
from ogive.data.targets import implied_likelihood
from ogive.errors import OgiveError, alternatives
from ogive.gaussian.inputs import generator
from ogive.hyperparameters.blanks import fit_with_blanks
from ogive.hyperparameters.fitting import fit_model
from ogive.hyperparameters.landscape import Landscape
from ogive.inference.fitted import FittedModel
from ogive.inference.spec import LikelihoodLike, Spec
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.categorical import Categorical
from ogive.kernels.linear import Linear
from ogive.kernels.radial import RBF, Matern
from ogive.kernels.text import as_kernel
from ogive.model.posterior import GP, Posterior
from ogive.queries.held_out import held_out
from ogive.selection.judge import clustered_variance
from ogive.threads import entry_point
from ogive.words import aligned

if TYPE_CHECKING:
    import pandas as pd

SMOOTHNESS = {"rough": 0.5, "fairly smooth": 1.5, "smooth": 2.5}
SAMPLES = {250: 256, 600: 96}  # importance samples, by the most rows; beyond, Laplace's method is used alone
MOST_SAMPLED_PARAMETERS = 12
FEWEST_ROWS = 3


@dataclass(frozen=True, eq=False)
class Entry:
    """`log_scores` has the log density of each row that was held out. `error` is NaN under Laplace's method."""

    name: str
    posterior: Posterior
    log_evidence: float
    error: float
    log_scores: Array


class Comparison(Sequence[Entry]):
    """A sequence of models, best first by their evidence with the hyperparameters integrated out.

    `og.compare` makes it. An entry, by rank or by name, has a `name`, a `posterior`, a `log_evidence` and the
    `log_scores` of the rows that were held out.

    Examples
    --------
    >>> x = np.linspace(0, 10, 30)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.3, 30)
    >>> ranking = og.compare(x, y, ["linear", "matern"])
    >>> post = ranking["linear"].posterior
    """

    def __init__(self, entries: Sequence[Entry], folds: int | None, scheme: Scheme | None) -> None:
        self._entries, self.folds = sorted(entries, key=lambda entry: -entry.log_evidence), folds
        self._scheme, self.by = scheme, "rows" if scheme is None else scheme.kind

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, key: Any) -> Any:
        """By rank or by name."""
        if not isinstance(key, str):
            return self._entries[key]
        names = [entry.name for entry in self]
        if key not in names:
            raise OgiveError(f"there is no model {key!r} in this comparison; {alternatives(key, names)}")
        return self._entries[names.index(key)]

    @property
    def best(self) -> Posterior:
        """The leading model."""
        return self[0].posterior

    def bayes_factor(self, first: str | int, second: str | int) -> float:
        """How many times as probable the data are under one model as under another.

        Parameters
        ----------
        first, second : str or int
            Names or ranks.

        Returns
        -------
        float
            Above 1 if the data favour the first. It stops at 1e300.

        Examples
        --------
        >>> ranking.bayes_factor("matern", "linear") > 100
        True
        """
        return factor_of(self[first].log_evidence - self[second].log_evidence)

    def _gap(self, entry: Entry) -> tuple[float, float]:
        """The held-out log score less that of the best, and the standard error of that difference."""
        gaps = entry.log_scores - self[0].log_scores
        errors = [gaps.std(ddof=1) * math.sqrt(len(gaps))]
        if self._scheme is not None and self.by != "rows":  # rows that are held out together err together
            folds, labels = self._scheme.folds, self._scheme.labels
            together = [
                np.full(len(one.test), k) if labels is None else labels[one.test] for k, one in enumerate(folds)
            ]
            errors.append(math.sqrt(clustered_variance(gaps, np.concatenate(together))))
        return float(gaps.sum()), float(max(errors))

    @property
    def verdict(self) -> str:
        """What the evidence and the held-out scores say, in words."""
        first, second = self[0], self[1]
        factor = self.bayes_factor(0, 1)
        if factor < 3:
            words = f"The evidence cannot tell {first.name!r} from {second.name!r}"
        else:
            words = f"There is {strength(factor)} evidence for {first.name!r} over {second.name!r}"
        rival = max(self._entries[1:], key=lambda entry: entry.log_scores.sum())
        gap, error = self._gap(rival)
        if abs(gap) <= 2 * error:
            opinion = f"cannot tell {first.name!r} from {rival.name!r}"
        else:
            opinion = f"prefers {(rival if gap > 0 else first).name!r}"
        return f"{words} (Bayes factor {factor_text(factor)}). Cross-validation {opinion}."

    def to_dict(self) -> dict[str, Any]:
        """The ranking as data.

        Returns
        -------
        dict
            With `models`, `folds`, `by` and `verdict`.

        Examples
        --------
        >>> len(ranking.to_dict()["models"])
        2
        """
        weights = np.exp([entry.log_evidence - self[0].log_evidence for entry in self])
        models = [
            {
                "name": entry.name,
                "log_evidence": entry.log_evidence,
                "log_evidence_error": entry.error,
                "probability": float(weight / weights.sum()),
                "cv_log_score": float(entry.log_scores.sum()),
                **dict(zip(("cv_gap", "cv_gap_error"), self._gap(entry), strict=True)),
                "model": entry.posterior.gp.text(),
            }
            for entry, weight in zip(self, weights, strict=True)
        ]
        return {"models": models, "folds": self.folds, "by": self.by, "verdict": self.verdict}

    def to_frame(self) -> pd.DataFrame:
        """The ranking as a table.

        Returns
        -------
        DataFrame
            A row for each model, with its evidence, its probability and its held-out log score.

        Examples
        --------
        >>> ranking.to_frame().index.tolist()
        ['matern', 'linear']
        """
        import pandas as pd

        return pd.DataFrame(self.to_dict()["models"]).set_index("name")

    def table(self) -> str:
        """The ranking as aligned text, which is how it prints.

        :meta private:
        """
        score = f"{self.folds}-fold log score" if self.folds else "leave-one-out log score"
        if self._scheme is not None and self.by != "rows":
            score = f"log score on {self._scheme.words}"
        rows = [("model", "log evidence", "probability", score, "against the first")]
        for place, one in enumerate(self.to_dict()["models"]):
            error = f" ± {one['log_evidence_error']:.2f}" if one["log_evidence_error"] > 0 else ""
            gap = f"{one['cv_gap']:+,.1f} ± {one['cv_gap_error']:,.1f}" if place else ""
            evidence, score = f"{one['log_evidence']:,.2f}{error}", f"{one['cv_log_score']:,.1f}"
            rows.append((one["name"], evidence, f"{one['probability']:.1%}", score, gap))
        return "\n".join(line.rstrip() for line in aligned(rows))

    def __repr__(self) -> str:
        return f"{self.table()}\n\n{self.verdict}"


def factor_of(log_factor: float) -> float:
    return math.exp(min(log_factor, math.log(1e300)))


def factor_text(factor: float) -> str:
    return "over a million" if factor > 1e6 else f"{factor:,.0f}" if factor >= 10 else f"{factor:.2g}"


def strength(factor: float) -> str:
    """Of a Bayes factor of 3 or more, on Jeffreys's scale."""
    return "decisive" if factor >= 100 else "strong" if factor >= 10 else "moderate"


@entry_point
def compare(
    x: TableLike | Sequence[Posterior],
    y: ColumnLike | None = None,
    models: Iterable[Kernel | GP | str] | Mapping[str, Kernel | GP | str] | None = None,
    *,
    y_sd: ColumnLike | None = None,
    likelihood: LikelihoodLike = None,
    transform: str | None = None,
    roles: Mapping[Any, str] | None = None,
    by: ColumnLike | None = None,
    folds: int | None = None,
    rng: Seed = 0,
    **extras: ColumnLike | None,
) -> Comparison:
    """Ranks models by their marginal likelihood (evidence), with held-out scores beside it.

    Parameters
    ----------
    x : table or list of Posterior
        The inputs; or, by themselves, fits of the same rows.
    y : array_like, optional
        The target.
    models : list or dict, optional
        Kernels, their text forms or `GP` objects. By default six usual kernels, with an offset for each group.
    y_sd : array_like, optional
        Known error bars: the sd of each value of y.
    likelihood, transform : optional
        As for `GP`. They go with each bare kernel.
    roles : dict, optional
        As for `og.fit`.
    by : str or array_like, optional
        Which rows are held out together, as for `og.cross_validate`.
    folds : int, optional
        Learns the hyperparameters again in each of this many folds. By default they are kept.
    rng : int or numpy.random.Generator, default 0
        Seeds the importance sampling.
    **extras
        Other columns that the likelihood takes: `exposure`, `trials`, `weights` or `censored`.

    Returns
    -------
    Comparison
        The models, best first.

    Examples
    --------
    >>> x = np.linspace(0, 10, 30)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.3, 30)
    >>> og.compare(x, y, ["linear", "matern"])[0].name
    'matern'
    """
    if y is None:
        return rank(_fitted(x), folds, rng, by)
    extras["y_sd"] = y_sd
    template = template_for(y, extras, likelihood, transform)
    specs = {
        name: one.spec if isinstance(one, GP) else template.replaced(kernel=as_kernel(one))
        for name, one in ({} if models is None else _named(models)).items()
    }
    if len({spec.likelihood.labels for spec in specs.values()}) > 1:
        raise OgiveError("some of the models classify and others do not; give them all the same kind of likelihood")
    data = located(data_without_gaps(x, y, extras, next(iter(specs.values()), template).likelihood, roles=roles))
    specs = specs or {name: template.replaced(kernel=kernel) for name, kernel in _usual(data).items()}
    return rank({name: Posterior(fit_with_blanks(spec, data)) for name, spec in specs.items()}, folds, rng, by)


def _usual(data: Data) -> dict[str, Kernel]:
    """A group's label is no amount to draw a curve along, so it gives an offset instead."""
    columns, groups = data.inputs.columns, columns_with(data, "group")
    others = [j for j in range(len(columns)) if j not in groups]
    if not others:
        groups = []
    amounts = [j for j in others if columns[j].kind != "category"] or others
    along, sloped = (others, amounts) if groups else (None, None)
    offsets = [Categorical(None, 0.0, columns=j) for j in groups]
    shapes: dict[str, list[Kernel]] = {"no signal": [], "linear": [Linear(columns=sloped)]}
    shapes |= {name: [Matern(nu, columns=along)] for name, nu in SMOOTHNESS.items()}
    shapes["very smooth"] = [RBF(columns=along)]
    return {name: add_up([*shape, *offsets]) for name, shape in shapes.items()}


def template_for(y: Any, extras: Mapping[str, Any], likelihood: Any, transform: str | None) -> Spec:
    """A model with the likelihood that was given, or else the one that the target calls for."""
    if likelihood is None:
        likelihood = implied_likelihood(y, extras, transform)
    return Spec(None, likelihood, transform=transform)


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        named = {}
        for place, model in enumerate(models if isinstance(models, list | tuple) else [models], 1):
            name = (
                model if isinstance(model, str) else repr(model) if isinstance(model, Kernel) else f"model {place}"
            )
            named[f"{name} ({place})" if name in named else name] = model
    if len(named) < 2:
        raise OgiveError(f"a comparison needs at least two models, got {len(named)}; give a list or a dict of them")
    return named


def _fitted(given: Any) -> dict[str, Posterior]:
    listed = list(given.values()) if isinstance(given, Mapping) else given
    if not isinstance(listed, list | tuple) or not all(isinstance(one, Posterior) for one in listed):
        raise OgiveError("compare takes x, y and some models, or else a list or a dict of posteriors")
    named = _named(given)
    for name, post in named.items():
        if post.classes != listed[0].classes or not np.array_equal(post.data.y, listed[0].data.y):
            raise OgiveError(
                f"{name!r} was fitted to other values than the first; fit all to the same rows, in order"
            )
    return named


@entry_point
def rank(fits: Mapping[str, Posterior], folds: int | None, rng: Seed, by: Any = None) -> Comparison:
    random, data = generator(rng), max((post.data for post in fits.values()), key=lambda one: one.x.shape[1])
    count = len(data)
    if count < FEWEST_ROWS:
        raise OgiveError(f"a comparison needs at least {FEWEST_ROWS} rows, got {count}; add rows")
    asked = scheme_for(
        data, by, min(FOLDS, count) if folds is None else folds, rng=None if folds is None else random
    )
    scheme = None if folds is None and asked.kind == "rows" else asked
    entries: list[Entry] = []
    for name, post in fits.items():
        progress.report("comparing", len(entries), len(fits))
        scores = _log_scores(post.core, scheme, relearn=folds is not None)
        entries.append(Entry(name, post, *_evidence(post.core, random), scores))
    return Comparison(entries, folds, scheme)


def _evidence(post: FittedModel, rng: np.random.Generator) -> tuple[float, float]:
    if not post.spec.learned():
        return post.log_evidence, 0.0
    landscape = Landscape(post).climbed()
    counts = [count for rows, count in SAMPLES.items() if len(post.data) <= rows]
    if counts and len(landscape.peak) <= MOST_SAMPLED_PARAMETERS and post.conditioned.modes is None:
        return landscape.sampled_evidence(counts[0], rng)
    return landscape.laplace_evidence(), math.nan


def _log_scores(post: FittedModel, scheme: Scheme | None, relearn: bool) -> Array:
    """In the order of the folds, or of the rows if those are left out at random or one by one."""
    data = post.data
    if scheme is None:
        return post.left_out().log_density(data.y)
    found = held_out(post, scheme.folds)
    if relearn:
        found = (
            (one.test, fit_model(post.spec, data.take(one.train)).predictive_of(data.take(one.test)))
            for one in scheme.folds
        )
    rows, scores = zip(*((test, one.log_density(data.y[test])) for test, one in found), strict=True)
    return np.concatenate(scores)[np.argsort(np.concatenate(rows)) if scheme.kind == "rows" else slice(None)]
