import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import ogive as og
from ogive.figures import render
from ogive.storage.archive import read_archive, write_archive


def duels(utilities, count, rng, margin=0.0):
    first = rng.integers(len(utilities), size=count)
    second = (first + rng.integers(1, len(utilities), size=count)) % len(utilities)
    seen = utilities[first] - utilities[second] + rng.normal(size=count)
    return np.where(seen > 0, first, second), np.where(seen > 0, second, first), np.abs(seen) < margin


@pytest.fixture(scope="module")
def recipes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sugar": rng.uniform(0, 40, 12), "base": ["oat", "rye"] * 6})
    won, lost, tied = duels((2 - ((table.sugar - 25) / 12) ** 2 + (table.base == "oat")).to_numpy(), 300, rng, 0.4)
    return table, won, lost, tied


def test_many_comparisons_recover_utilities_and_the_margin():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=60)
    won, lost, tied = duels(truth, 30_000, rng, margin=0.5)
    model = og.fit_preferences(won, lost, ties=tied, names=True)
    lower, upper = model.utility(np.arange(60)).interval(0.95)
    assert np.mean((lower < truth - truth.mean()) & (truth - truth.mean() < upper)) > 0.85
    assert (upper - lower).max() < 0.5 and model.core.likelihood.margin == pytest.approx(0.5, abs=0.02)
    ranking = model.ranking()
    places = 1 + np.argsort(np.argsort(-truth))[ranking["option"].astype(int)]
    assert np.mean((ranking["best_rank"] <= places) & (places <= ranking["worst_rank"])) > 0.85
    assert ranking["prob_best"].sum() == pytest.approx(1) and ranking["ties"].sum() == 2 * tied.sum()


def test_features_predict_new_options(recipes):
    table, won, lost, tied = recipes
    model = og.fit_preferences(table.iloc[won], table.iloc[lost][["base", "sugar"]], ties=tied)
    good, bad = {"sugar": 25, "base": "oat"}, {"base": "rye", "sugar": 10}
    assert model.prob_prefer(good, bad) > 0.95
    assert model.prob_prefer(good, bad) + model.prob_prefer(bad, good) == pytest.approx(1)
    assert model.prob_prefer(good, good) == 0.5 and model.probabilities(good, table).sum(axis=1) == pytest.approx(1)
    assert model.ranking(pd.DataFrame([bad, good]))["sugar"].tolist() == [25, 10]


def test_items_give_names_their_features(recipes):
    table, won, lost, tied = recipes
    names = np.array([f"recipe {j}" for j in range(12)])
    items = pd.concat([table.assign(name=names), pd.DataFrame([{"sugar": 25, "base": "oat", "name": "untried"}])])
    model = og.fit_preferences(names[won], names[lost], ties=tied, items=items)
    ranking = model.ranking().set_index("option")
    assert ranking.loc["untried", "rank"] <= 4 and ranking.loc["untried", "wins"] == 0
    assert model.utility({"sugar": 25, "base": "oat"}).mean == pytest.approx(ranking.loc["untried", "utility"])
    by_index = og.fit_preferences(names[won], names[lost], ties=tied, items=items.set_index("name"))
    assert by_index.log_evidence == pytest.approx(model.log_evidence)


def test_repeats_counts_and_tallies_agree():
    rows = og.fit_preferences(list("aaabbac"), list("bbbaccb"), ties=[0, 0, 1, 0, 0, 0, 0])
    counted = og.fit_preferences(list("abbbac"), list("baaccb"), ties=[0, 1, 0, 0, 0, 0], counts=[2, 1, 1, 1, 1, 1])
    tallied = og.fit_preferences(list("bac"), list("acb"), wins=[1, 1, 1], ties=[1, 0, 0], losses=[2, 0, 1])
    assert rows.log_evidence == pytest.approx(counted.log_evidence) == tallied.log_evidence


def test_one_option_in_many_comparisons_is_one_point():
    rivals = np.random.default_rng(0).random((40, 2))
    model = og.fit_preferences(np.full((80, 2), 0.5), np.tile(rivals, (2, 1)))
    assert len(model.ranking()) == 41 and not model.core.process.factor.jitter
    assert model.prob_prefer([0.5, 0.5], rivals).min() > 0.8


@pytest.mark.parametrize("counts", [1, 1e3, 1e9])
def test_an_unbeaten_option_stays_finite(counts):
    model = og.fit_preferences(list("aab"), list("bcc"), counts=counts)
    ranking = model.ranking()
    assert ranking["option"].tolist() == list("abc") and np.isfinite(ranking[["lower", "upper"]]).all(axis=None)
    assert (0.75 if counts == 1 else 0.99) < model.prob_prefer("a", "c") <= 1


def test_only_ties_favour_nobody():
    model = og.fit_preferences(list("abc"), list("bca"), ties=True, counts=5)
    assert model.prob_prefer("a", "b") == pytest.approx(0.5) and model.probabilities("a", "b")[1] > 0.8
    assert model.summary().to_dict()["leave_one_out"] is None


def test_people_who_disagree_keep_their_own_utilities():
    rng, own = np.random.default_rng(0), np.linspace(-2, 2, 5)
    won, lost, _ = np.hstack([duels(sign * own, 40, rng) for sign in (1, 1, 1, -1)])
    model = og.fit_preferences(won, lost, names=True, person=np.repeat(["ann", "bo", "cy", "di"], 40))
    assert model.prob_prefer([4, 4], [0, 0], ["ann", "di"]) == pytest.approx([1, 0], abs=0.03)
    assert 0.5 < model.prob_prefer(4, 0) < 0.9 and model.ranking(person="di")["option"][0] in "01"
    with pytest.raises(og.OgiveError, match="no person 'anne'; did you mean 'ann'"):
        model.ranking(person="anne")


def test_whole_numbers_work_as_names_or_as_a_feature():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=12)
    won, lost, _ = duels(truth, 1500, rng)
    chances = og.fit_preferences(won, lost).prob_prefer(np.arange(12), 0)
    assert chances == pytest.approx(norm.cdf(truth - truth[0]), abs=0.12)


def test_columns_are_matched_by_their_stems():
    table = pd.DataFrame(np.random.default_rng(0).random((20, 4)), columns=["x_a", "y_a", "y_b", "x_b"])
    model = og.fit_preferences(table[["x_a", "y_a"]], table[["y_b", "x_b"]])
    plain = og.fit_preferences(table[["x_a", "y_a"]].to_numpy(), table[["x_b", "y_b"]].to_numpy())
    assert model.log_evidence == plain.log_evidence and list(model.ranking())[1:3] == ["x", "y"]


def test_a_graph_in_pieces_is_named():
    with pytest.raises(og.OgiveError, match=r"graph is in 2 pieces .*'a', 'b', 'c'; 'x', 'y'"):
        og.fit_preferences(list("abx"), list("bcy"))
    assert "2 that never meet" in og.fit_preferences(list("abx"), list("bcy"), assume_alike=True).summary()
    with pytest.warns(UserWarning, match="2 pieces"):
        og.fit_preferences([1, 3], [2, 4])


@pytest.mark.parametrize(
    ("winners", "losers", "given", "message"),
    [
        ([], [], {}, "no comparisons"),
        (["a", "b"], ["b"], {}, "2 options but the second has 1"),
        (["a", None], ["b", "a"], {}, "winners is missing in row 1"),
        ([[1, 2], [3, 4]], [[1, 3], [5, np.nan]], {}, "x1 of the loser is missing in row 1"),
        (["a"], ["a"], {}, "two different options"),
        (["a", "b"], ["b", "a"], {"counts": [1, -2]}, "counts is -2 in row 1"),
        (["a"], ["b"], {"losses": [2]}, "wins are not"),
        (["a"], ["b"], {"person": ["x", "y"]}, "person has 2 rows"),
        (["a"], ["b"], {"items": {"name": ["a", "c"], "size": [1, 2]}}, "'b' is compared, but"),
        (["a"], ["b"], {"items": {"name": list("aba"), "size": [1, 2, 3]}}, "two rows for 'a'"),
        ({"x": [1], "y": [2]}, {"x": [2], "z": [1]}, {}, "cannot be matched"),
        (np.arange(3000.0), np.arange(3000) + 0.5, {}, "6,000 different options, and the limit"),
    ],
)
def test_bad_input_is_named(winners, losers, given, message):
    with pytest.raises(og.OgiveError, match=message):
        og.fit_preferences(winners, losers, **given)


@pytest.mark.parametrize("by", ["features", "names", "items"])
def test_saving_summaries_and_plots(recipes, tmp_path, by):
    table, won, lost, tied = recipes
    sides = (table.iloc[won], table.iloc[lost]) if by == "features" else (won, lost)
    given = {"features": {"person": won % 2}, "names": {"names": True}, "items": {"items": table}}[by]
    model = og.fit_preferences(*sides, ties=tied, **given)
    model.save(tmp_path / "model")
    for again in (og.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert again.probabilities(*sides) == pytest.approx(model.probabilities(*sides), abs=1e-6)
    assert "Laplace" in model.summary() and model.summary().to_dict()["leave_one_out"]["log_loss"] < 0.55
    assert len(model.figures()) == (1 if by == "names" else 3) and b"<svg" in render(model.figures()[0], "svg")

    header, arrays = read_archive(tmp_path / "model")
    write_archive(tmp_path / "model", header, arrays | {"meetings": arrays["meetings"] + 99})
    with pytest.raises(og.OgiveError, match="out of range"):
        og.load(tmp_path / "model")
