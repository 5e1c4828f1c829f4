"""Held-out log loss and time of `og.fit_preferences`, beside BoTorch's PairwiseGP, over five folds.

Springall's folds hold out whole pairs; ogive learns from their ties too, and both are scored on the other choices.
PairwiseGP gets features in the unit cube, and a column for each name or person. Seconds are processor time on one
thread, for a fit and its predictions.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import ogive as og
from benchmarks.harness import cached, options, print_table, read_table

FOLDS = 5
FIRST, SECOND = ["flav_a", "gel_a"], ["flav_b", "gel_b"]
LARGEST = [9.0, 4.8]
TARGETS = {"springall": 0.43, "beaches": 0.51, "beaches-by-person": 0.44}


def ours(case: str, train: pd.DataFrame, test: pd.DataFrame) -> Callable[[], np.ndarray]:
    """The work to be timed, with its inputs at hand."""
    if case == "springall":
        sides, asked = (train[FIRST], train[SECOND]), (test[FIRST], test[SECOND])
        given = {"wins": train.win, "ties": train.tie, "losses": train.loss}
    else:
        known, person = (train.assessor, test.assessor) if case == "beaches-by-person" else (None, None)
        sides, asked = (train.winner, train.loser), (test.winner, test.loser, person)
        given = {"names": True, "person": known}
    return lambda: og.fit_preferences(*sides, **given).prob_prefer(*asked)


def theirs(case: str, train: pd.DataFrame, test: pd.DataFrame) -> Callable[[], np.ndarray]:
    from benchmarks import preferences_peer as peer

    def sides(table: pd.DataFrame) -> list[np.ndarray]:
        if case == "springall":
            return [table[side].to_numpy() / LARGEST for side in (FIRST, SECOND)]
        person = [np.eye(60)[table.assessor - 1]] * (case == "beaches-by-person")
        return [np.hstack([np.eye(15)[table[side] - 1], *person]) for side in ("winner", "loser")]

    distinct, places = np.unique(np.vstack(sides(train)), axis=0, return_inverse=True)
    pairs, asked = places.reshape(2, -1).T, sides(test)
    duels = np.vstack([np.repeat(pairs, train.win, axis=0), np.repeat(pairs[:, ::-1], train.loss, axis=0)])
    return lambda: peer.prob_prefer(peer.fit(distinct, duels), *asked)


def one_fold(tool, case: str, table: pd.DataFrame, fold: int) -> dict[str, float]:
    held = np.random.default_rng(0).permutation(len(table)) % FOLDS == fold
    test, work = table[held], tool(case, table[~held], table[held])
    with threadpool_limits(1):
        start = time.process_time()
        chances = work()
        seconds = time.process_time() - start
    loss = -(test.win @ np.log(chances) + test.loss @ np.log1p(-chances))
    return {"loss": float(loss), "choices": float(test.win.sum() + test.loss.sum()), "seconds": seconds}


def main() -> None:
    parser = options(__doc__, TARGETS)
    parser.add_argument("--peer-folds", type=int, default=FOLDS, help="how many folds the peer runs, at least 1")
    given, rows = parser.parse_args(), []
    beaches = read_table(given.data, "pref_beach_duels").assign(win=1, loss=0)
    springall = read_table(given.data, "pref_springall")
    ours("springall", springall, springall)()  # imports are not timed

    def peer_fold(case: str, table: pd.DataFrame, fold: int) -> dict[str, float]:
        theirs("springall", springall[::6], springall[:3])()
        return one_fold(theirs, case, table, fold)

    for case in given.only:
        table = springall if case == "springall" else beaches
        own = pd.DataFrame([one_fold(ours, case, table, fold) for fold in range(FOLDS)])
        peer = pd.DataFrame(
            cached(f"pairwise-{case}-{fold}", partial(peer_fold, case, table, fold), given.rerun_peers)
            for fold in range(given.peer_folds)
        )
        losses = [runs.loss.sum() / runs.choices.sum() for runs in (own, own[: len(peer)], peer)]
        seconds = own.seconds.mean(), peer.seconds.mean()
        ratio = seconds[1] / seconds[0]
        rows.append(
            [case, losses[0], TARGETS[case], losses[0] <= TARGETS[case], *losses[1:], *seconds, ratio, ratio >= 10]
        )
    scores = ["log loss", "target", "", "on its folds", "PairwiseGP"]
    print_table(["case", *scores, "seconds", "PairwiseGP", "times faster", "10 times"], rows)


if __name__ == "__main__":
    main()
