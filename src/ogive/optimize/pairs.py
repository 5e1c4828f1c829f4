"""Ask for two settings, and tell which was better."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, overload

import numpy as np

from ogive.arrays import Array, Seed
from ogive.errors import OgiveError
from ogive.gaussian.inputs import count, generator
from ogive.optimize import storage
from ogive.optimize.conditions import Condition
from ogive.optimize.constraints import Restriction, sorted_out
from ogive.optimize.duelling import next_pair, preferences_from
from ogive.optimize.pair_result import PairResult
from ogive.optimize.pool import SpaceLike, as_space
from ogive.optimize.search import SpaceExhausted, spread_out
from ogive.optimize.space import Params, Space, keys
from ogive.preferences.fitted import FittedPreferences
from ogive.threads import entry_point

Pair: TypeAlias = tuple[Params, Params]

KIND = "ogive search by comparisons"
MOST_AT_ONCE = 100
FIRST_PAIRS = 2  # spread over the space before a model is trusted


@dataclass(frozen=True)
class ComparedPair:
    winner: Params
    loser: Params
    tie: bool = False


class PairOptimizer:
    """Preferential Bayesian optimisation: finds the setting that somebody likes best, from choices between two.

    Some choices may be mistaken.

    Parameters
    ----------
    space, constraints, rng
        As for `Optimizer`, but without `Measured` limits.

    Examples
    --------
    >>> search = og.PairOptimizer({"sugar": og.Real(0, 40)}, rng=0)
    >>> for _ in range(6):
    ...     search.tell(*sorted(search.ask(), key=lambda params: abs(params["sugar"] - 25)))
    """

    def __init__(self, space: SpaceLike, *, constraints: Iterable[Restriction] = (), rng: Seed = None) -> None:
        listed, measured = sorted_out(constraints)
        if measured:
            raise OgiveError(
                f"a search by comparisons measures nothing, so it cannot keep {measured[0]!r}; "
                "give an og.Constraint or og.Mixture, or let a setting that breaks a limit lose"
            )
        self.space = as_space(space, listed)
        if (few := self.space.listed(1)) is not None and len(few) < 2:
            raise OgiveError("the space has only one setting, so there is nothing to compare; widen it")
        self._rng = np.random.default_rng(generator(rng).integers(2**63))
        self._told: list[tuple[ComparedPair, Array]] = []
        self._pending: list[tuple[Pair, Array]] = []
        self._preferences: FittedPreferences | None = None

    @property
    def comparisons(self) -> tuple[ComparedPair, ...]:
        """The choices so far, each with its `winner`, `loser` and `tie`."""
        return tuple(comparison for comparison, _ in self._told)

    @property
    def pending(self) -> list[Pair]:
        """The pairs that were asked for and have no answer yet."""
        return [(dict(a), dict(b)) for (a, b), _ in self._pending]

    @overload
    def ask(self, n: None = None) -> Pair: ...

    @overload
    def ask(self, n: int) -> list[Pair]: ...

    @entry_point
    def ask(self, n: int | None = None) -> Pair | list[Pair]:
        """Suggests two settings to compare, in random order. A pair may be worth repeating.

        Parameters
        ----------
        n : int, optional
            How many pairs.

        Returns
        -------
        (dict, dict) or list of them
            One pair, or with `n` a list.

        Examples
        --------
        >>> a, b = search.ask()
        """
        if n is not None and count(n, "n") > MOST_AT_ONCE:
            raise OgiveError(f"cannot suggest {n:,} pairs at once; ask for at most {MOST_AT_ONCE}")
        found = []
        for _ in range(1 if n is None else n):
            a, b = map(self.space.decode, self._rng.permutation(self._next()))
            found.append((a, b))
            self.add_pending(a, b)
        return found[0] if n is None else found

    def _next(self) -> Array:
        told, pending = self._rows(self._told), self._rows(self._pending)
        if len(told) + len(pending) >= FIRST_PAIRS and (told[:, 0] != told[:, 1]).any():
            return next_pair(self._fitted(), self.space, self._rng, pending)
        tried = np.vstack([told, pending]).reshape(-1, self.space.width)
        for side in range(2):
            try:
                row = spread_out(self.space, self._rng, tried, set(keys(tried)))
            except SpaceExhausted:
                row = spread_out(self.space, self._rng, tried, set(keys(tried[-1:])) if side else set())
            tried = np.vstack([tried, row])
        return tried[-2:]

    def _rows(self, entries: list[tuple[Any, Array]]) -> Array:
        return np.array([rows for _, rows in entries]).reshape(-1, 2, self.space.width)

    def _encoded(self, a: Mapping[str, Any], b: Mapping[str, Any]) -> Array:
        return np.array([self.space.encode(a), self.space.encode(b)])

    def _fitted(self) -> FittedPreferences:
        """It depends on the comparisons alone, so neither a look nor a save and load changes the search."""
        if self._preferences is None:
            told, ties = self._rows(self._told), np.array([one.tie for one in self.comparisons])
            self._preferences = preferences_from(self.space, told[:, 0], told[:, 1], ties)
        return self._preferences

    def tell(self, winner: Mapping[str, Any], loser: Mapping[str, Any], *, tie: bool = False) -> None:
        """Records a choice, asked for or not. Let a setting that failed lose.

        Parameters
        ----------
        winner, loser : dict
            The two settings.
        tie : bool, default False
            Whether neither was better.

        Examples
        --------
        >>> search.tell({"sugar": 24}, {"sugar": 26}, tie=True)
        """
        rows = self._encoded(winner, loser)
        if tie not in (True, False):
            raise OgiveError(f"tie must be True or False, got {tie!r}")
        self._release(rows, 0.01)
        winner, loser = ({name: params[name] for name in self.space.names} for params in (winner, loser))
        self._told.append((ComparedPair(winner, loser, bool(tie)), rows))
        self._preferences = None

    def add_pending(self, a: Mapping[str, Any], b: Mapping[str, Any]) -> None:
        """Notes a comparison that is under way, so that suggestions ask something else. `ask` does this too.

        Parameters
        ----------
        a, b : dict
            The two settings.

        Examples
        --------
        >>> search.add_pending({"sugar": 10}, {"sugar": 20})
        """
        rows = self._encoded(a, b)
        self._pending.append(((dict(a), dict(b)), rows))

    def cancel(self, a: Mapping[str, Any], b: Mapping[str, Any]) -> None:
        """Drops a pending pair that will not be compared.

        Parameters
        ----------
        a, b : dict
            One of `pending`.

        Examples
        --------
        >>> search.cancel({"sugar": 10}, {"sugar": 20})
        """
        if not self._release(self._encoded(a, b), 1e-9):
            raise OgiveError(f"{dict(a)} and {dict(b)} are no pending pair; those are in `.pending`")

    def _release(self, rows: Array, tolerance: float) -> bool:
        """Ends the wait for the nearest pending pair. One that was rounded before it was tried still counts."""
        tolerances = self.space.tolerances(tolerance)
        waiting = self._rows(self._pending)
        gaps = np.min(
            [(np.abs(waiting - pair) / tolerances).max(axis=(1, 2)) for pair in (rows, rows[::-1])], axis=0
        )
        if found := bool((gaps <= 1).any()):
            del self._pending[int(np.argmin(gaps))]
        return found

    @entry_point
    def result(self) -> PairResult:
        """The best of the settings compared, how sure that is, and the utility behind it.

        Returns
        -------
        PairResult
            Of the comparisons so far.

        Examples
        --------
        >>> best = search.result().best_params
        """
        if not self._told:
            raise OgiveError("there is no result before the first comparison; tell a winner and its loser")
        settings = [params for one in self.comparisons for params in (one.winner, one.loser)]
        return PairResult(self.space, settings, self._fitted())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole state as JSON. `load` goes on exactly as this would.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced whole or not at all.

        Examples
        --------
        >>> search.save("pairs.json")
        """
        space = self.space
        contents = {
            "comparisons": [
                [storage.to_file(one.winner, space), storage.to_file(one.loser, space), one.tie]
                for one in self.comparisons
            ],
            "pending": [[storage.to_file(params, space) for params in pair] for pair in self.pending],
            "rng": self._rng.bit_generator.state,
        }
        storage.write(KIND, contents, space, (), path)

    @staticmethod
    def load(path: str | os.PathLike[str], conditions: Sequence[Condition] = ()) -> PairOptimizer:
        """Resumes a search that was saved.

        Parameters
        ----------
        path, conditions
            As for `Optimizer.load`.

        Returns
        -------
        PairOptimizer
            With its comparisons and its pending pairs.

        Examples
        --------
        >>> len(og.PairOptimizer.load("pairs.json").comparisons)
        7
        """
        return storage.read(path, KIND, conditions, PairOptimizer._restored)

    @classmethod
    def _restored(cls, contents: dict[str, Any], space: Space, limits: list[Any]) -> PairOptimizer:
        search = cls(space, constraints=limits)
        for winner, loser, tie in contents["comparisons"]:
            search.tell(storage.from_file(winner, space), storage.from_file(loser, space), tie=tie)
        for a, b in contents["pending"]:
            search.add_pending(storage.from_file(a, space), storage.from_file(b, space))
        search._rng.bit_generator.state = contents["rng"]
        return search

    def __repr__(self) -> str:
        names = ", ".join(self.space.names)
        return f"PairOptimizer({names}; {len(self._told)} comparisons, {len(self._pending)} pending)"
