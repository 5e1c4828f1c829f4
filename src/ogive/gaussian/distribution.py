"""The Gaussian distribution, in one or many dimensions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array, FloatOrArray, Seed
from ogive.errors import OgiveError, OperationError
from ogive.gaussian import conditioning, inputs, joint
from ogive.gaussian.arithmetic import Arithmetic
from ogive.gaussian.axes import Ellipse, PrincipalAxes, mass_within, principal_axes, radius_holding
from ogive.gaussian.covariance import Covariance, DiagonalCovariance, RootCovariance, add
from ogive.gaussian.factor import RootFactor, lower_triangular, require_matrices, units
from ogive.gaussian.marginals import plain
from ogive.memory import require_memory

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ogive.figures import Figure


class Gaussian(Arithmetic):
    """An immutable Gaussian (normal) distribution, in one or many dimensions.

    Give its spread by exactly one keyword. A covariance may be singular; densities and entropies are then those
    on the support. `g[i]` is a marginal, and `A @ g + b` and `2 * g` are linear maps.

    Parameters
    ----------
    mean : float or array_like
        A number makes a scalar Gaussian, whose answers are floats.
    cov : array_like, optional
        The covariance matrix.
    sd, var : float or array_like, optional
        The standard deviations or the variances of independent coordinates.

    Examples
    --------
    >>> g = og.Gaussian([0.3, 0.1], cov=[[0.04, 0.03], [0.03, 0.04]])
    >>> round(([1, -1] @ g).prob_above(0), 3)
    0.921
    """

    def __init__(
        self,
        mean: ArrayLike,
        *unnamed: None,
        cov: ArrayLike | None = None,
        sd: ArrayLike | None = None,
        var: ArrayLike | None = None,
    ) -> None:
        if unnamed or sum(spread is not None for spread in (cov, sd, var)) != 1:
            raise OperationError("give the spread by exactly one keyword: Gaussian(mean, sd=…), var=… or cov=…")
        center = inputs.vector(mean, "mean")
        covariance: Covariance
        if cov is not None:
            covariance = inputs.covariance(cov, "cov")
            size = len(covariance.diagonal())
            shape = (size,) if center.ndim or np.ndim(cov) else ()
            if center.ndim and len(center) != size:
                raise OgiveError(f"mean has {len(center)} entries, but cov is {size} × {size}; make them match")
        else:
            name, spread = ("sd", sd) if var is None else ("var", var)
            variances = inputs.variances(spread, name, squared=name == "var")
            shape = center.shape or variances.shape
            size = shape[0] if shape else 1
            covariance = DiagonalCovariance(inputs.one_each(variances, size, name))
        self._hold(np.broadcast_to(center, shape), covariance)

    @classmethod
    def from_precision(
        cls, precision: ArrayLike, *, mean: ArrayLike | None = None, information: ArrayLike | None = None
    ) -> Gaussian:
        """A Gaussian from its inverse covariance, and either the mean or the information vector.

        Parameters
        ----------
        precision : array_like
            The inverse covariance, of full rank.
        mean, information : array_like, optional
            Exactly one of them. `information` is precision @ mean.

        Returns
        -------
        Gaussian
            The same in the usual form.

        Examples
        --------
        >>> og.Gaussian.from_precision([[4, 0], [0, 1]], information=[2, 2]).mean
        array([0.5, 2. ])
        """
        if (mean is None) == (information is None):
            raise OperationError("give exactly one of mean= and information= (which is precision @ mean)")
        factor = inputs.covariance(precision, "precision").factorization
        if len(factor.tied):
            raise OgiveError(
                f"precision is singular, so coordinate {factor.tied[0]} would have infinite variance; "
                "add a prior's precision to its diagonal"
            )
        root = joint.inverse_root(factor)
        name, given = ("mean", mean) if information is None else ("information", information)
        center = inputs.one_each(inputs.vector(given, name), factor.rank, name)
        if information is not None:
            center = root @ (root.T @ center)
        return cls.lazy(center if np.ndim(precision) or np.asarray(given).ndim else center[0], RootCovariance(root))

    @property
    def cov(self) -> FloatOrArray:
        """The covariance matrix."""
        return self._shaped(self._matrix)

    @property
    def corr(self) -> FloatOrArray:
        """The correlations. A coordinate that does not vary is uncorrelated with the others."""
        correlations = self._matrix / np.outer(units(self._variances), units(self._variances))
        correlations[self._variances == 0] = correlations[:, self._variances == 0] = 0
        np.fill_diagonal(correlations, 1)
        return self._shaped(np.clip(correlations, -1, 1, out=correlations))

    @property
    def rank(self) -> int:
        """The number of independent directions in which it varies."""
        return self._factor.rank

    @property
    def cholesky(self) -> FloatOrArray:
        """A lower-triangular L with L @ L.T = cov."""
        return self._shaped(self._cholesky)

    @property
    def precision(self) -> FloatOrArray:
        """The inverse of the covariance."""
        root = joint.inverse_root(self._invertible_factor())
        return self._shaped(root @ root.T)

    @property
    def information(self) -> FloatOrArray:
        """The information vector, precision @ mean."""
        root = joint.inverse_root(self._invertible_factor())
        return self._shaped(root @ (root.T @ self._mean))

    def logpdf(self, value: ArrayLike) -> FloatOrArray:
        """The joint log density, which is −inf off the support.

        Parameters
        ----------
        value : array_like
            One point, or a row for each of several.

        Returns
        -------
        float or ndarray
            A number for each point.

        Examples
        --------
        >>> round(g.logpdf([0.3, 0.1]), 3)
        1.794
        """
        return plain(conditioning.log_density(self._factor, self._squared_distance(value)))

    def pdf(self, value: ArrayLike) -> FloatOrArray:
        """The joint density.

        Parameters
        ----------
        value : array_like
            One point, or a row for each of several.

        Returns
        -------
        float or ndarray
            A number for each point.

        Examples
        --------
        >>> round(og.Gaussian(0, sd=1).pdf(0), 4)
        0.3989
        """
        with np.errstate(over="ignore"):
            return plain(np.exp(self.logpdf(value)))

    def mahalanobis(self, value: ArrayLike) -> FloatOrArray:
        """The distance from the mean in standard deviations, which is inf off the support.

        Parameters
        ----------
        value : array_like
            One point, or a row for each of several.

        Returns
        -------
        float or ndarray
            A number for each point.

        Examples
        --------
        >>> round(og.Gaussian([0, 0], sd=1).mahalanobis([3, 4]), 3)
        5.0
        """
        return plain(np.sqrt(self._squared_distance(value)))

    def entropy(self) -> float:
        """The differential entropy.

        Returns
        -------
        float
            In nats.

        Examples
        --------
        >>> round(og.Gaussian(0, sd=1).entropy(), 3)
        1.419
        """
        return -float(conditioning.log_density(self._factor, self.rank))

    def kl_divergence(self, other: Gaussian) -> float:
        """The Kullback–Leibler divergence KL(self ‖ other).

        Parameters
        ----------
        other : Gaussian
            Of the same size.

        Returns
        -------
        float
            In nats; inf unless both have the same support.

        Examples
        --------
        >>> round(og.Gaussian(1, sd=1).kl_divergence(og.Gaussian(0, sd=1)), 3)
        0.5
        """
        self._require_partner(other, "kl_divergence")
        return joint.kl_divergence(self._mean, self._factor, other._mean, other._factor)

    def principal_axes(self) -> PrincipalAxes:
        """The independent directions, widest first: the covariance's eigenvectors.

        Returns
        -------
        PrincipalAxes
            With `variances`, `sd`, and a unit vector in each row of `directions`.

        Examples
        --------
        >>> g.principal_axes().variances.round(2)
        array([0.07, 0.01])
        """
        return principal_axes(self._factor)

    def ellipse(self, level: float | None = None, *, radius: float | None = None) -> Ellipse:
        """The smallest ellipsoid that holds some probability, or the one at some distance.

        Parameters
        ----------
        level : float, optional
            The probability inside it, by default 0.95.
        radius : float, optional
            Its Mahalanobis distance, in place of `level`.

        Returns
        -------
        Ellipse
            With `center`, `semi_axes`, `directions`, `radius` and `level`; in a plane also `angle` and `points()`.

        Examples
        --------
        >>> round(g.ellipse(radius=2).level, 3)
        0.865
        """
        if radius is None:
            level = 0.95 if level is None else level
            radius = radius_holding(level, self.rank)
        elif level is None:
            level = mass_within(radius, self.rank)
        else:
            raise OperationError("give either level= or radius=, since each determines the other")
        axes = self.principal_axes()
        return Ellipse(self._mean.copy(), radius * axes.sd, axes.directions, float(radius), float(level))

    def sample(self, count: int | None = None, rng: Seed = None) -> FloatOrArray:
        """Joint draws.

        Parameters
        ----------
        count : int, optional
            How many. Left out, it gives one, without that axis.
        rng : int or numpy.random.Generator, optional
            Seeds the draws.

        Returns
        -------
        float or ndarray
            A row for each draw.

        Examples
        --------
        >>> g.sample(5, rng=0).shape
        (5, 2)
        """
        rows = 1 if count is None else inputs.count(count)
        require_memory(
            8.0 * 2 * rows * len(self._mean),
            f"a sample of {rows:,} draws of {len(self._mean):,} coordinates",
            "draw fewer at a time",
        )
        draws = self._covariance.draw(rows, inputs.generator(rng)) + self._mean
        return plain(draws.reshape(self.shape if count is None else (rows, *self.shape)))

    def __getitem__(self, key: Any) -> Gaussian:
        """The marginal of some coordinates."""
        index = inputs.coordinates(key, len(self))
        return self.lazy(self._mean[index], self._covariance.subset(index.reshape(-1)))

    def condition(self, known: Mapping[int, float]) -> Gaussian:
        """The conditional distribution of the other coordinates.

        Parameters
        ----------
        known : dict of int to float
            The value of each known coordinate.

        Returns
        -------
        Gaussian
            Of the others, renumbered in order.

        Examples
        --------
        >>> g.condition({0: 0.5}).mean.round(2)
        array([0.25])
        """
        if not hasattr(known, "items"):
            raise OperationError(f"condition takes a dictionary such as {{0: 1.2}}, got {type(known).__name__}")
        known = dict(known.items())
        index = inputs.coordinates(list(known), len(self))
        values = inputs.vector(list(known.values()), "the known values")
        if len(np.unique(index)) < len(known):
            raise OgiveError(f"the coordinates {list(known)} name one coordinate twice; give each one value")

        def complain(row: int, gap: float) -> str:
            return (
                f"coordinate {index[row]} cannot be {values[row]}: the covariance and the other values fix it "
                f"at {values[row] - gap:.12g}; leave it out, or allow for error with observe(…, noise_sd=…)"
            )

        return self.lazy(*conditioning.condition(self._mean, self._covariance, index, values, complain))

    def observe(self, matrix: ArrayLike, y: ArrayLike, *, noise_sd: ArrayLike) -> tuple[Gaussian, float]:
        """Bayes' rule, after seeing y = matrix @ x + independent noise.

        Parameters
        ----------
        matrix : array_like
            A row for each observation. One row with several values of y stands for repeated readings.
        y : float or array_like
            What was seen.
        noise_sd : float or array_like
            One for all, or one for each observation. It may be zero.

        Returns
        -------
        posterior : Gaussian
            The distribution after them.
        log_evidence : float
            The log density of y before them.

        Examples
        --------
        >>> posterior, log_evidence = og.Gaussian(0, sd=1).observe(1, 2.0, noise_sd=1)
        >>> round(posterior.mean, 3), round(posterior.var, 3)
        (1.0, 0.5)
        """
        values = np.atleast_1d(inputs.vector(y, "y"))
        rows = inputs.finite(matrix, "matrix")
        rows = self._columns_matched(rows.reshape(-1, 1) if rows.ndim < 2 and len(self._mean) == 1 else rows)
        if len(rows) not in (1, len(values)):
            raise OgiveError(f"matrix has {len(rows)} rows, but y has {len(values)} values; give one for each")
        rows = np.broadcast_to(rows, (len(values), len(self._mean)))
        variances = inputs.variances(noise_sd, "noise_sd", squared=False)
        noise = DiagonalCovariance(inputs.one_each(variances, len(values), "noise_sd", per="observation"))

        def complain(row: int, gap: float) -> str:
            return (
                f"y[{row}] cannot be {values[row]}: with no noise, the prior and the other exact observations fix "
                f"it at {values[row] - gap:.12g}; leave it out, or give it a positive noise_sd"
            )

        mean, covariance, log_evidence = conditioning.observe(
            self._mean, self._covariance, rows, values, noise.factorization, complain
        )
        return self.lazy(mean.reshape(self.shape), covariance), log_evidence

    def plus_independent(self, other: Gaussian) -> Gaussian:
        """The sum of this variable and an independent one.

        Parameters
        ----------
        other : Gaussian
            Of the same size.

        Returns
        -------
        Gaussian
            The means and the covariances add.

        Examples
        --------
        >>> og.Gaussian(1, sd=3).plus_independent(og.Gaussian(1, sd=4)).sd
        5.0
        """
        self._require_partner(other, "plus_independent")
        mean = (self._mean + other._mean).reshape(self.shape or other.shape)
        return self.lazy(mean, add(self._covariance, other._covariance, len(self._mean)))

    def product(self, other: Gaussian) -> tuple[Gaussian, float]:
        """The product of two densities, which is Z times a Gaussian's.

        Parameters
        ----------
        other : Gaussian
            Of the same size.

        Returns
        -------
        both : Gaussian
            The normalised product.
        log_z : float
            The log of Z.

        Examples
        --------
        >>> both, log_z = og.Gaussian(0, sd=1).product(og.Gaussian(2, sd=1))
        >>> round(both.mean, 3)
        1.0
        """
        self._require_partner(other, "product")

        def complain(row: int, gap: float) -> str:
            return (
                f"the product is zero everywhere: both Gaussians fix coordinate {row}, given the others, "
                f"at values {abs(gap):.6g} apart; give one of them some variance there"
            )

        mean, covariance, log_z = conditioning.multiply(
            self._mean, self._covariance, other._mean, other._covariance, complain
        )
        return self.lazy(mean.reshape(self.shape or other.shape), covariance), log_z

    def figure(self) -> Figure:
        """What `plot` draws, as plain data.

        Returns
        -------
        Figure
            For `ogive.figures.save`.

        Examples
        --------
        >>> picture = g.figure()
        """
        from ogive.gaussian import pictures

        if self.shape in [(), (1,)]:
            scalar = self[0] if self.shape else self
            return pictures.density(scalar, scalar.pdf)
        return pictures.ellipses(self, self.ellipse) if len(self) == 2 else pictures.intervals(self)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the density in one dimension, ellipses in two, and means with intervals in more.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        Axes
            Those drawn on.

        Examples
        --------
        >>> ax = g.plot()
        """
        from ogive.figures import draw

        return draw(self.figure(), ax)

    def __len__(self) -> int:
        if not self.shape:
            raise OperationError("a scalar Gaussian has no coordinates; Gaussian([mean], sd=…) has one")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Gaussian]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        if not self.shape:
            return f"Gaussian({self.mean:.6g}, sd={self.sd:.6g})"
        if len(self) > 6:  # printing must not set off a long computation
            return f"<Gaussian of {len(self):,} coordinates, mean {_listed(self.mean)}>"
        if isinstance(self._covariance, DiagonalCovariance):
            return f"Gaussian({_listed(self.mean)}, sd={_listed(self.sd)})"
        return f"Gaussian({_listed(self.mean)}, cov=[{', '.join(map(_listed, self.cov))}])"

    @property
    def _factor(self) -> RootFactor:
        return self._covariance.factorization

    @cached_property
    def _matrix(self) -> Array:
        require_matrices(len(self._mean), 1)  # at once, before a lazy covariance works out its variances
        return self._covariance.written_out.dense()

    @cached_property
    def _cholesky(self) -> Array:
        return lower_triangular(self._factor.root)

    def _invertible_factor(self) -> RootFactor:
        if len(self._factor.tied):
            raise OgiveError(
                f"a singular Gaussian has no precision: coordinate {self._factor.tied[0]} is fixed by the others "
                f"(rank {self.rank} of {len(self._mean)}); leave it out with g[index]"
            )
        return self._factor

    def _squared_distance(self, value: ArrayLike) -> Array:
        points = inputs.numbers(value, "value")
        if not self.shape or (self.shape == (1,) and not points.ndim):
            points = points[..., None]
        if points.shape[-1:] != self._mean.shape:
            raise OgiveError(
                f"value has shape {points.shape}, but a point has {len(self._mean)} coordinates; "
                "give one point, or several as rows"
            )
        inputs.require(~np.isnan(points), points, "value", "be a number", "leave it out with g[index]")
        rows = points.reshape(int(np.prod(points.shape[:-1])), len(self._mean))
        return joint.squared_distances(self._mean, self._factor, rows).reshape(points.shape[:-1])

    def _require_partner(self, other: object, method: str) -> None:
        if not isinstance(other, Gaussian):
            raise OperationError(f"{method} takes another Gaussian, got {type(other).__name__}")
        if len(other._mean) != len(self._mean):
            raise OgiveError(
                f"{method} needs Gaussians of one size, got {len(self._mean)} and {len(other._mean)} "
                "coordinates; choose matching ones with g[index]"
            )


def _listed(values: Array) -> str:
    shown = [f"{value:.6g}" for value in values[:6]]
    return f"[{', '.join(shown)}{', …' if len(values) > 6 else ''}]"
