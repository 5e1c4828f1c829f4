import numpy as np
import pytest

import ogive as og
from ogive.optimize.duelling import ExpectedUtilityGain, UtilityPosterior

SPACE = {"sugar": og.Real(0, 40), "salt": og.Real(0.01, 10, log=True), "base": og.Choice(["oat", "rye"])}


def liking(sugar, salt, base):
    return -(((sugar - 29) / 10) ** 2) - np.log10(salt / 0.1) ** 2 + (base == "rye")


def play(search, rounds, utility=liking, noise=0.0):
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        a, b = search.ask()
        assert a != b
        search.tell(*((a, b) if utility(**a) - utility(**b) + noise * rng.normal() > 0 else (b, a)))
    return search


def test_it_finds_what_a_noisy_chooser_likes():
    result = play(og.PairOptimizer(SPACE, rng=0), 25, noise=0.1).result()
    assert liking(**result.best_params) > 0.7
    assert result.prob_prefer(result.best_params, {"sugar": 0, "salt": 10, "base": "oat"}) > 0.9
    assert result.ranking().iloc[0]["sugar"] == result.best_params["sugar"] and len(result.figures()) == 3


def test_the_score_is_the_expected_utility_of_the_best_option():
    search = play(og.PairOptimizer(SPACE, rng=0), 5)
    preferences, rows = search._fitted(), search.space.sample(4, np.random.default_rng(0))
    utility, draws = (
        UtilityPosterior.of(preferences, np.zeros((0, 2, 3))),
        preferences.process.at(rows).sample(200_000, 0),
    )
    best = np.maximum(draws[:, :3], draws[:, 3:]).mean(axis=0)
    assert utility.of_every_pair(rows)[:3, 3] == pytest.approx(best, abs=0.04)
    score, free = ExpectedUtilityGain(utility, rows[3]), np.array([True, True, False])
    assert np.exp(score(rows[:3])) == pytest.approx(best - draws[:, 3].mean(), abs=0.04)
    numeric = super(ExpectedUtilityGain, score).with_gradient(rows[:3], free)[1]
    assert score.with_gradient(rows[:3], free)[1] == pytest.approx(numeric, rel=1e-3, abs=1e-3)


def test_a_batch_asks_different_things():
    search = play(og.PairOptimizer(SPACE, rng=0), 4)
    pairs = search.ask(3)
    rows = np.array([[search.space.encode(one) for one in pair] for pair in pairs])
    for i, j in ((0, 1), (0, 2), (1, 2)):
        assert min(np.abs(rows[i] - other).max() for other in (rows[j], rows[j][::-1])) > 0.03
    search.tell(*pairs[1][::-1], tie=True)
    search.cancel(*pairs[0])
    assert search.pending == [pairs[2]] and search.comparisons[-1].tie


def test_mixtures():
    space = {name: og.Real(0, 1) for name in "xyz"}
    search = play(og.PairOptimizer(space, constraints=[og.Mixture(list("xyz"))], rng=0), 6, lambda x, y, z: x)
    assert [sum(one.loser.values()) for one in search.comparisons] == pytest.approx([1] * 6)


@pytest.mark.parametrize("size", [2, 5, 400])
def test_pools(size):
    pool = play(og.PairOptimizer(og.Pool({"x": np.arange(size)}), rng=0), 10, lambda x: -abs(x - 0.7 * size))
    assert abs(pool.result().best_params["x"] - 0.7 * size) <= max(0.5, 0.1 * size)


def test_a_saved_search_goes_on_exactly(tmp_path):
    search = play(og.PairOptimizer(SPACE, rng=0), 4)
    search.ask()
    search.save(tmp_path / "search.json")
    search.result()
    assert og.PairOptimizer.load(tmp_path / "search.json").ask() == search.ask()


def test_bad_input_is_named():
    with pytest.raises(og.OgiveError, match="only one setting"):
        og.PairOptimizer({"x": og.Choice(["a"])})
    with pytest.raises(og.OgiveError, match="measures nothing"):
        og.PairOptimizer(SPACE, constraints=[og.Measured("cost", at_most=1)])
    search = og.PairOptimizer(SPACE, rng=0)
    with pytest.raises(og.OgiveError, match="no result"):
        search.result()
    a, _ = search.ask()
    with pytest.raises(og.OgiveError, match="no value for 'salt'"):
        search.tell(a, {"sugar": 1})
    assert not search.comparisons and len(search.pending) == 1
