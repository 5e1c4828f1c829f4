"""Ranking models, and Bayes factors for effects."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import ogive as og
from ogive.data.folds import whole_groups

T = np.arange(48.0)


def noise(seed):
    return np.random.default_rng(seed).standard_normal(len(T))


def test_fixed_models_give_the_ratio_of_their_densities():
    y = np.sin(T / 4) + 0.2 * noise(0)
    models = {"long": og.GP(og.RBF(1, 6), 0.2, mean=0), "short": og.GP(og.RBF(1, 1.5), 0.2, mean=0)}
    found = og.compare(T, y, models, by="rows")
    long, short = (
        stats.multivariate_normal.logpdf(y, cov=gp.kernel(T) + 0.04 * np.eye(48)) for gp in models.values()
    )
    assert np.log(found.bayes_factor("long", "short")) == pytest.approx(long - short)
    assert found.best.gp.kernel.length == 6 and "decisive evidence for 'long' over 'short'" in str(found)
    refitted = og.compare([gp.fit(T, y) for gp in models.values()], by="rows", folds=48).to_frame()
    np.testing.assert_allclose(
        refitted[["cv_log_score", "cv_gap_error"]], found.to_frame()[["cv_log_score", "cv_gap_error"]]
    )


def test_the_kernel_and_the_scale_behind_the_data_win():
    found = og.compare(
        T, np.exp(np.sin(T / 4) * 2 + 0.1 * noise(1)), ["linear", "rbf", og.GP("rbf", transform="log")]
    )
    assert [entry.name for entry in found] == ["model 3", "rbf", "linear"]
    assert 0 < found[0].error < 0.2


def test_idle_parameters_are_paid_for():
    found = og.compare(T, T / 10 + 0.3 * noise(2), {"plain": "linear", "more": "linear + rbf + periodic"})
    assert found[0].name == "plain"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((T, T, ["rbf"]), "at least two models"),
        ((T, T % 2, [og.GP(), og.GP(None, "bernoulli")]), "classify"),
        (([og.GP(og.RBF(1, 1), 1).fit(T, y) for y in (T, -T)],), "other values"),
        ((T,), "posteriors"),
    ],
)
def test_comparisons_that_make_no_sense(arguments, words):
    with pytest.raises(og.OgiveError, match=words):
        og.compare(*arguments)


@pytest.mark.parametrize(("effect", "shape"), [("trend", T / 10), ("season", 2 * np.sin(T))])
def test_an_effect_is_found_but_not_invented_from_correlated_noise(effect, shape):
    assert og.evidence_for(effect, T, shape + 0.5 * noise(0)).bayes_factor > 10
    for seed in range(2):
        assert og.evidence_for(effect, T, signal.lfilter([1], [1, -0.8], noise(seed))).bayes_factor < 3


def test_dates_are_tested_for_a_yearly_season():
    months = pd.Series(pd.date_range("2020", periods=48, freq="MS"), name="month")
    found = og.evidence_for("season", months, 2 * np.sin(T * np.pi / 6) + noise(3))
    assert "decisive evidence for a season with a period of 1y" in found.verdict


def test_two_groups_against_quadrature():
    second, y = T % 2, noise(4) + 0.7 * (T % 2)
    found = og.evidence_for("groups", np.where(second, "b", "a"), y)
    effect, sd = np.meshgrid(*[np.linspace(-7, 4, 400)] * 2)
    gap = (y[1::2].mean() - y[::2].mean()) * np.sqrt(12)
    rest = -(y.var() * 48 - gap**2) / 2 * np.exp(-2 * sd) - 46 * sd
    weights = np.exp(rest - rest.max()) * stats.norm.pdf(sd, np.log(0.1 * y.std()), 3)
    weights *= stats.norm.pdf(effect, np.log(0.5 * y.std()), 1.2)
    apart, alike = (stats.norm.pdf(gap, 0, np.sqrt(np.exp(2 * sd) + k * np.exp(2 * effect))) for k in (24, 0))
    assert found.log_bayes_factor == pytest.approx(
        np.log((weights * apart).sum() / (weights * alike).sum()), abs=0.2
    )


def test_a_difference_that_another_input_explains_is_none():
    x = pd.DataFrame({"group": np.where(T % 2, "b", "a"), "dose": noise(5) + 1.5 * (T % 2)})
    y = 2 * x.dose + 0.5 * noise(6)
    assert (
        og.evidence_for("groups", x, y).bayes_factor < 1 < 100 < og.evidence_for("groups", x.group, y).bayes_factor
    )


def test_a_target_is_taken_as_og_fit_takes_it():
    x = np.arange(20.0)
    assert og.compare(x, np.where(x < 10, "a", "b"), ["rbf", "linear"], transform="none").best.classes == ("a", "b")
    assert og.compare(x, 1.0 * (x < 10), ["rbf", "linear"], y_sd=0.1).best.classes == ()


def trial(seed, effect=0.0, subjects=12, name="n"):
    """Each subject grows at a rate of its own. They are numbered in order of their arm."""
    rng = np.random.default_rng(seed)
    subject, day = np.divmod(np.arange(subjects * 6), 6)
    treated = subject >= subjects // 2
    rates = 1 + 0.4 * rng.standard_normal(subjects)[subject] + effect * treated
    x = pd.DataFrame({name: subject, "day": day, "arm": np.where(treated, "treated", "control")})
    return x, rng.standard_normal(subjects)[subject] + rates * day + 0.2 * rng.standard_normal(len(day))


def test_subjects_and_not_their_rows_are_the_replicates():
    """Six numbers are too few to get the role of a group, but are nested in the arms."""
    for seed, subjects in enumerate([6, 6, 12, 12]):
        assert og.evidence_for("groups", *trial(seed, subjects=subjects)).bayes_factor < 5
    x, y = trial(0)
    assert og.evidence_for("groups", x[["day", "arm"]], y).bayes_factor > 100


def test_a_true_effect_is_still_found_among_subjects():
    assert og.evidence_for("groups", *trial(0, effect=2.0)).bayes_factor > 10


def test_subjects_that_are_numbered_within_each_arm():
    x, y = trial(0)
    assert og.evidence_for("groups", x.assign(n=x.n % 6), y, roles={"n": "group"}).bayes_factor < 5


def test_a_comparison_holds_out_whole_groups():
    x, y = trial(0, name="patient")
    found = og.compare(x[["patient", "day"]], y)
    assert found.by == "groups" and "whole groups of patient" in str(found)
    gp, labels = found.best.gp.fixed(), x.patient.to_numpy()
    folds = whole_groups(labels)
    by_hand = sum(
        gp.fit(x.iloc[f.train, :2], y[f.train]).predict(x.iloc[f.test, :2]).logpdf(y[f.test]).sum() for f in folds
    )
    assert found[0].log_scores.sum() == pytest.approx(by_hand)
