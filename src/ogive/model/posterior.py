"""The model as users write it, and the same conditioned on data. Each makes the other, so they share a file."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from ogive.arrays import ColumnLike, Seed, TableLike
from ogive.data.assignment import roles_of
from ogive.data.inputs import Inputs
from ogive.data.roles import Role
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.gaussian import Gaussian
from ogive.hyperparameters.rescaling import refitted, updated
from ogive.inference.fitted import FittedModel
from ogive.inference.mean import Mean
from ogive.inference.spec import LikelihoodLike, MeanLike, Spec
from ogive.kernels.base import Kernel
from ogive.kernels.parameters import Parameter
from ogive.likelihoods.base import Likelihood
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import name_of
from ogive.model.components import Components
from ogive.model.prediction import Prediction
from ogive.model.questions import Questions
from ogive.model.variogram import Variogram
from ogive.queries.answers import noise_sd
from ogive.queries.components import Names, component, peeled
from ogive.queries.features import learned_features
from ogive.queries.intervals import as_frame, parameter_intervals
from ogive.queries.next_sites import next_sites
from ogive.queries.outputs import correlations
from ogive.queries.variogram import semivariances
from ogive.summaries.summary import Summary, summarise
from ogive.threads import entry_point

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ogive.figures import Figure
    from ogive.queries.draws import FunctionDraws


class GP:
    """A Gaussian process model that you specify.

    A hyperparameter that is written is fixed. One that is left out is learned by `fit`, which maximises the
    marginal likelihood (evidence) times weak priors. `og.fit` chooses the model for you.

    Parameters
    ----------
    kernel : Kernel or str, optional
        The covariance function, or its text form. By default Matérn-5/2, with a length for each column (ARD).
    likelihood : likelihood, str or float, optional
        How observations scatter around the function: an object, its text form, or the sd of Gaussian noise. By
        default Gaussian noise (the nugget) with a learned sd.
    mean : {"constant", "linear"}, float or callable, optional
        The first two are learned, as in ordinary and universal kriging. By default "constant".
    solver : {"auto", "dense", "state_space", "vecchia"}, default "auto"
        How it is conditioned on the rows.
    transform : {"log", "logit", "power"}, optional
        The scale of the process, its mean and the noise. Predictions come back in the target's own units.
    noise : likelihood, str or float, optional
        Another name for `likelihood`.
    bounds : (float or None, float or None), optional
        What the target can be, such as (0, None). A row at a bound is censored: it may lie anywhere beyond.

    Examples
    --------
    >>> x = np.linspace(0, 10, 30)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 30)
    >>> gp = og.GP(og.RBF(length=2.0))
    >>> gp.fit(x, y).predict([1.5]).mean.round(1)
    array([1.])
    """

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        likelihood: LikelihoodLike = None,
        mean: MeanLike = None,
        solver: str = "auto",
        transform: str | None = None,
        *,
        noise: LikelihoodLike = None,
        bounds: tuple[float | None, float | None] | None = None,
    ):
        self._spec = Spec(kernel, likelihood, mean, solver, transform, noise=noise, bounds=bounds)

    @classmethod
    def of(cls, spec: Spec) -> GP:
        """The front of a specification.

        :meta private:
        """
        gp = object.__new__(cls)
        gp._spec = spec
        return gp

    @property
    def spec(self) -> Spec:
        """The value that the library's lower layers take.

        :meta private:
        """
        return self._spec

    @property
    def kernel(self) -> Kernel:
        """The covariance function."""
        return self._spec.kernel

    @property
    def likelihood(self) -> Likelihood:
        """How observations scatter around the function."""
        return self._spec.likelihood

    @property
    def noise(self) -> Noise:
        """The likelihood, if it is even Gaussian noise."""
        return self._spec.noise

    @property
    def mean(self) -> Mean:
        """The mean function: "constant", "linear", a number or a function."""
        return self._spec.mean

    @property
    def solver(self) -> str:
        """The solver that was asked for. `Posterior.solver` is the one that was used."""
        return self._spec.solver

    @property
    def transform(self) -> str | None:
        """The target's scale as text, such as "log", or None for the plain one."""
        return name_of(self._spec.transform)

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """The lowest and the highest value of the target, with None for an open side."""
        return self._spec.bounds.pair

    def parameters(self) -> list[Parameter]:
        """Every hyperparameter, fixed or learned.

        Returns
        -------
        list of Parameter
            Each has a `label`, a `value` (None until it has one) and `learned`.

        Examples
        --------
        >>> [one.label for one in gp.parameters() if one.learned]
        ['rbf.sd', 'noise.sd']
        """
        return self._spec.parameters()

    def fixed(self) -> GP:
        """A copy in which every parameter is fixed at its present value.

        Returns
        -------
        GP
            Its `fit` only conditions on the rows. A constant or linear mean is still learned.

        Examples
        --------
        >>> frozen = gp.fit(x, y).gp.fixed()
        >>> any(one.learned for one in frozen.parameters())
        False
        """
        return GP.of(self._spec.fixed())

    def text(self, digits: int | None = None) -> str:
        """The model as text, in which `~` marks a learned value.

        Parameters
        ----------
        digits : int, optional
            Significant digits. By default, all.

        Returns
        -------
        str
            The kernel, the likelihood and whatever else was set.

        Examples
        --------
        >>> print(og.GP(og.RBF(2.0, 0.123), noise=0.1).text(2))
        GP(rbf(sd=2, length=0.12), noise(sd=0.1), mean=constant)
        """
        return self._spec.text(digits)

    def __call__(self, x: TableLike) -> Gaussian:
        """The prior of the latent process at x. A mean that is still to be learned counts as zero.

        Parameters
        ----------
        x : table
            The inputs: an array, a list, a dict of columns or a data frame.

        Returns
        -------
        Gaussian
            With a coordinate for each row. Every parameter of the kernel needs a value.

        Examples
        --------
        >>> og.GP(og.RBF(sd=2, length=1))([0, 1]).cov.round(2)
        array([[4.  , 2.43],
               [2.43, 4.  ]])
        """
        return self._spec.prior(x)

    def fit(
        self, x: TableLike, y: ColumnLike, y_sd: ColumnLike | None = None, **extras: ColumnLike | None
    ) -> Posterior:
        """Learns the hyperparameters that were left out, then conditions on the rows.

        Parameters
        ----------
        x : table
            The inputs: an array, a list, a dict of columns or a data frame.
        y : array_like
            The target, with a value for each row.
        y_sd : array_like, optional
            Known error bars: the sd of each value of y.
        **extras
            Other columns that the likelihood takes: `exposure`, `trials`, `weights` or `censored`.

        Returns
        -------
        Posterior
            It takes the learned hyperparameters as known.

        Examples
        --------
        >>> post = gp.fit(x, y, y_sd=np.full(30, 0.1))
        """
        return self.fit_data(Data.of(x, y, {"y_sd": y_sd, **extras}, self.likelihood))

    @entry_point
    def fit_data(self, data: Data) -> Posterior:
        """`fit`, on the rows of another fit.

        Parameters
        ----------
        data : Data
            The `data` of a posterior.

        Returns
        -------
        Posterior
            This model, on those rows.

        Examples
        --------
        >>> rough = og.GP("matern(nu=0.5)").fit_data(post.data)
        """
        return Posterior(refitted(self._spec, data))

    def figure(self, x: TableLike | None = None, draws: int = 5, rng: Seed = 0) -> Figure:
        """What `plot` draws, as plain data.

        Parameters
        ----------
        x, draws, rng
            As for `plot`.

        Returns
        -------
        Figure
            For `ogive.figures.save`.

        Examples
        --------
        >>> picture = og.GP(og.RBF(sd=1, length=2)).figure()
        """
        from ogive.plots.prior import prior_picture

        return prior_picture(self._spec, x, draws, rng)

    def plot(self, ax: Axes | None = None, *, x: TableLike | None = None, draws: int = 5, rng: Seed = 0) -> Axes:
        """Draws the prior along one input: its mean, its band and some draws.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        x : array_like, optional
            The inputs. By default a few lengths around zero.
        draws : int, default 5
            How many functions to draw.
        rng : int or numpy.random.Generator, default 0
            Seeds the draws.

        Returns
        -------
        Axes
            Those drawn on.

        Examples
        --------
        >>> ax = og.GP(og.RBF(sd=1, length=2)).plot(draws=3)
        """
        from ogive.figures import draw

        return draw(self.figure(x, draws, rng), ax)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GP) and self._spec == other._spec

    def __hash__(self) -> int:
        return hash(self._spec)

    def __repr__(self) -> str:
        return repr(self._spec)


@entry_point
class Posterior(Questions):
    """A model that is conditioned on data. `og.fit` and `GP.fit` make it.

    `post(x)` is the function at x, and `post.predict(x)` new observations there. It is immutable.

    Examples
    --------
    >>> x = np.linspace(0, 10, 40)
    >>> y = 0.5 * x + np.sin(np.pi * x) + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> post = og.GP("linear + cosine(period=2)").fit(x, y)
    >>> post.predict([2.5, 3.5]).mean.round(1)
    array([2.2, 0.7])
    """

    _core: FittedModel

    def __init__(self, core: FittedModel, notes: Mapping[str, Any] | None = None) -> None:
        super().__init__(core)
        self._notes = dict(notes or {})

    @property
    def core(self) -> FittedModel:
        """The value that the library's lower layers take.

        :meta private:
        """
        return self._core

    @property
    def gp(self) -> GP:
        """The model with its learned values, from which a refit starts."""
        return GP.of(self._core.spec)

    @property
    def inputs(self) -> Inputs:
        """The inputs' `names`, and how each is encoded."""
        return self._core.inputs

    @property
    def roles(self) -> Mapping[str, Role]:
        """Each input's role: "time", "place", "group", "category", "number" or "ignored"."""
        return MappingProxyType(roles_of(self.data))

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes in sorted order, or nothing if the target holds numbers."""
        return self._core.classes

    @property
    def notes(self) -> Mapping[str, Any]:
        """Whatever was saved with the model. No result depends on it."""
        return MappingProxyType(self._notes)

    @property
    def jitter(self) -> float:
        """The share by which the kernel's diagonal was raised so that it could be factorised."""
        return self._core.jitter

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood in the target's own units, without the hyperparameters' priors."""
        return self._core.log_evidence

    def for_class(self, label: Hashable) -> Posterior:
        """The model of one class against the rest, which has components, derivatives and averages.

        Parameters
        ----------
        label : str, number or bool
            One of `classes`.

        Returns
        -------
        Posterior
            Its probability is the one from before those of the classes are scaled to add up to one.

        Examples
        --------
        >>> stage = np.array(["egg", "larva", "pupa"])[np.digitize(x, [3, 7])]
        >>> eggs = og.GP(likelihood="multiclass").fit(x, stage).for_class("egg")
        """
        return Posterior(self._core.for_class(label), self._notes)

    def noise_sd(self, x: TableLike) -> Prediction:
        """The sd of varying (heteroscedastic) noise, and how well it is known.

        Parameters
        ----------
        x : table
            The inputs, with the columns of the fit.

        Returns
        -------
        Prediction
            Of the sd, on the scale of any transform.

        Examples
        --------
        >>> spreading = np.random.default_rng(1).normal(0, 0.1 + x)
        >>> early, late = og.GP(likelihood=og.VaryingNoise()).fit(x, spreading).noise_sd([1, 9]).median
        >>> print(early < late)
        True
        """
        return Prediction(noise_sd(self._core, x))

    def sample_functions(self, count: int, rng: Seed = None) -> FunctionDraws:
        """Draws of the function that can be evaluated anywhere (pathwise sampling).

        Parameters
        ----------
        count : int
            How many.
        rng : int or numpy.random.Generator, optional
            Seeds the draws.

        Returns
        -------
        FunctionDraws
            `f(x)` has a row for each draw, and is the same on every call.

        Examples
        --------
        >>> f = post.sample_functions(5, rng=0)
        >>> f([1, 2, 3]).shape
        (5, 3)
        """
        from ogive.queries.draws import FunctionDraws

        return FunctionDraws(self._core, count, rng)

    def update(
        self, x: TableLike, y: ColumnLike, y_sd: ColumnLike | None = None, **extras: ColumnLike | None
    ) -> Posterior:
        """The posterior after more rows, at the same hyperparameters. To learn them again, call `post.gp.fit`.

        If `og.fit` chose a scale that cannot hold the new rows, as a log cannot hold a zero, the same terms are
        learned again on one that can.

        Parameters
        ----------
        x : table
            The inputs, with the columns of the fit.
        y : array_like
            The target, with a value for each row.
        y_sd : array_like, optional
            Known error bars: the sd of each value of y.
        **extras
            Other columns that the likelihood takes: `exposure`, `trials`, `weights` or `censored`.

        Returns
        -------
        Posterior
            A new one, of the old rows and the new.

        Examples
        --------
        >>> len(post.update([11, 12], [5.4, 6.1]).data)
        42
        """
        data = self.data.extended(x, y, {"y_sd": y_sd, **extras}, self._core.spec.likelihood)
        core, notes = updated(self._core, data), dict(self._notes)
        if core.spec.scale != self._core.spec.scale:
            notes["search"] = [
                *notes.get("search", ()),
                "Later rows refuted that scale, so it was learned again on another.",
            ]
        return Posterior(core, notes)

    def components(self, x: TableLike | None = None) -> Components:
        """The function taken apart: the level and each centred component, such as a trend and a season.

        Parameters
        ----------
        x : table, optional
            The inputs. By default, the rows that were fitted.

        Returns
        -------
        Components
            A `Prediction` for each name.

        Examples
        --------
        >>> list(post.components())
        ['level', 'trend', 'season']
        """
        return Components(self._core, x)

    def component(self, names: Names, x: TableLike | None = None) -> Prediction:
        """One component or the sum of several, with their joint error bar.

        Parameters
        ----------
        names : str or list of str
            Such as "season" or "level+trend".
        x : table, optional
            The inputs. By default, the rows that were fitted.

        Returns
        -------
        Prediction
            In the target's units, or a factor on a log scale.

        Examples
        --------
        >>> post.component("level+trend", [2, 8]).mean.round(1)
        array([1., 4.])
        """
        return Prediction(component(self._core, names, x))

    def without(self, names: Names) -> Prediction:
        """The observed values with components taken off.

        Parameters
        ----------
        names : str or list of str
            Without "season", a series is seasonally adjusted.

        Returns
        -------
        Prediction
            For each row that was fitted.

        Examples
        --------
        >>> adjusted = post.without("season").mean
        """
        return Prediction(peeled(self._core, names))

    def parameters(self, only: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """The hyperparameters, each with its interval.

        Parameters
        ----------
        only : str, optional
            Keeps those whose names contain this text.
        level : float, default 0.95
            The probability inside each interval.

        Returns
        -------
        DataFrame
            A row for each.

        Examples
        --------
        >>> list(post.parameters("noise").columns)
        ['component', 'value', 'lower', 'upper', 'unit', 'method']
        """
        return as_frame(parameter_intervals(self._core, only, level))

    def correlations(self) -> pd.DataFrame:
        """The correlations between the outputs of a model with `og.Related`.

        Returns
        -------
        DataFrame
            A row and a column for each output.

        Examples
        --------
        >>> long = {"x": np.r_[x, x], "what": ["up"] * 40 + ["down"] * 40}
        >>> both = og.GP("matern * related").fit(long, np.r_[y, -y[::-1] - x])
        >>> both.correlations().shape
        (2, 2)
        """
        return correlations(self._core)

    def learned_features(self, x: TableLike | None = None) -> pd.DataFrame:
        """What the networks of `Deep` kernels make of the inputs.

        Parameters
        ----------
        x : table, optional
            The inputs. By default, the rows that were fitted.

        Returns
        -------
        DataFrame
            With the columns deep1, deep2 and so on.

        Examples
        --------
        >>> deep = og.GP(og.Deep(units=0)).fit(x[:15], y[:15])
        >>> list(deep.learned_features().columns)
        ['deep1', 'deep2']
        """
        return learned_features(self._core, x)

    def variogram(
        self, directions: Sequence[float] | None = None, *, bins: int = 15, cutoff: float | None = None
    ) -> Variogram:
        """A map's empirical variogram, beside the one that the model expects of the same pairs of rows.

        Any trend and the effects of other inputs are taken out first, and stations are paired at equal times.

        Parameters
        ----------
        directions : list of float, optional
            Degrees clockwise from north, such as [0, 45, 90, 135]. Each takes the pairs within 22.5° of it, or
            less if there are more than four. By default all pairs go together.
        bins : int, default 15
            Of equal width.
        cutoff : float, optional
            The longest distance, in the coordinates' unit or for degrees in km. By default a third of the diagonal.

        Returns
        -------
        Variogram
            With `nugget`, `sill`, `range`, `to_frame()` and `plot()`.

        Examples
        --------
        >>> sites = np.random.default_rng(0).uniform(0, 100, (60, 2))
        >>> soil = og.fit({"x": sites[:, 0], "y": sites[:, 1]}, np.sin(sites / 10).sum(axis=1))
        >>> len(soil.variogram(bins=8).to_frame())
        8
        """
        return Variogram(semivariances(self._core, directions, bins, cutoff))

    def next_sites(self, count: int, among: TableLike | None = None, *, above: float | None = None) -> pd.DataFrame:
        """Where new samples, taken together, would reduce a map's uncertainty the most.

        Parameters
        ----------
        count : int
            How many sites.
        among : table, optional
            The map's points, with all the inputs. They are both the candidates and what is to be known better;
            beyond 2,048 of them, an even selection stands for the rest. By default a grid over the data.
        above : float, optional
            A limit. The sites then settle where it is exceeded, rather than the values everywhere.

        Returns
        -------
        DataFrame
            Rows of `among` under their own labels, the most useful first. `remaining` is the share of the map's
            variance, or of the doubt about the limit, that is expected to be left after each.

        Examples
        --------
        >>> list(soil.next_sites(3))
        ['x', 'y', 'remaining']
        """
        import pandas as pd

        if among is None and len(self.inputs.fields) > 2:
            raise OgiveError("with more than two inputs, give the map's points as among=, with a value for each")
        points: Any = self.grid(40) if among is None else among
        rows, remaining = next_sites(self._core, count, points, above)
        if not hasattr(points, "iloc") or points.ndim != 2:
            inputs, matrix = self.inputs.read(points)
            columns = {one.name: one.decode(matrix[:, j]) for j, one in enumerate(inputs.fields)}
            points = pd.DataFrame(columns, getattr(points, "index", None) if hasattr(points, "iloc") else None)
        return points.iloc[rows].assign(remaining=remaining)

    def summary(self, row_numbers: ColumnLike | None = None) -> Summary:
        """The model, its hyperparameters and how well it predicts.

        Parameters
        ----------
        row_numbers : array_like, optional
            The number by which to name each given row, if that is not its position.

        Returns
        -------
        Summary
            Text, whose `to_dict()` gives the same facts as data.

        Examples
        --------
        >>> facts = post.summary().to_dict()
        """
        return summarise(self._core, self._notes.get("search", ()), self.checks(row_numbers))

    def save(self, path: str | os.PathLike[str], notes: Mapping[str, Any] | None = None) -> None:
        """Writes a self-contained model file, which holds no code. `og.load` reads it.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced whole or not at all.
        notes : dict, optional
            Anything that suits JSON, in place of the present `notes`.

        Examples
        --------
        >>> post.save("model.ogive")
        """
        from ogive.storage.process import save

        save(self._core, path, self._notes if notes is None else dict(notes))

    def __repr__(self) -> str:
        classes = f", classes={list(self.classes)}" if self.classes else ""
        return f"Posterior({self.gp!r}, {len(self.data):,} rows{classes}, solver={self.solver})"
