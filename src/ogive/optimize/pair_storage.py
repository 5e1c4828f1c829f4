"""A search by comparisons in a file of JSON."""

import os
from typing import Any

from ogive.optimize import storage
from ogive.optimize.description import constraint_entry, constraint_from
from ogive.optimize.pairs import PairOptimizer

FORMAT = "ogive search by comparisons 1"


def save(search: PairOptimizer, path: str | os.PathLike[str]) -> None:
    space = search.space
    contents = {
        "format": FORMAT,
        "constraints": [constraint_entry(one) for one in space.constraints],
        "comparisons": [
            [storage.to_file(one.winner, space), storage.to_file(one.loser, space), one.tie]
            for one in search.comparisons
        ],
        "pending": [[storage.to_file(params, space) for params in pair] for pair in search.pending],
        "rng": search._rng.bit_generator.state,
    }
    storage.write(contents, space, path)


def load(path: str | os.PathLike[str]) -> PairOptimizer:
    return storage.read(path, FORMAT, _restored)


def _restored(contents: dict[str, Any]) -> PairOptimizer:
    space, constraints = storage.space_from(contents), list[Any](map(constraint_from, contents["constraints"]))
    search = PairOptimizer(space, constraints=constraints)
    for winner, loser, tie in contents["comparisons"]:
        search.tell(storage.from_file(winner, space), storage.from_file(loser, space), tie=tie)
    for a, b in contents["pending"]:
        search.add_pending(storage.from_file(a, space), storage.from_file(b, space))
    search._rng.bit_generator.state = contents["rng"]
    return search
