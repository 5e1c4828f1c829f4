import copy
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import ogive as og
from ogive.figures import render

SQUARE = {"a": og.Real(0, 1), "b": og.Real(0, 1)}


def valley(a, b):
    return (a - 0.3) ** 2 + 2 * (b - 0.65) ** 2 + (a - 0.3) * (b - 0.65)


def run(search, function, count):
    for _ in range(count):
        params = search.ask()
        search.tell(params, function(**params))
    return search


@pytest.mark.parametrize("acquisition", ["ei", "pi", "ucb", "thompson"])
def test_each_acquisition_finds_the_minimum(acquisition):
    result = og.minimize(valley, SQUARE, 18, acquisition=acquisition, rng=0)
    assert result.best_value == min(trial.value for trial in result.trials) < 1e-3


def test_direction_and_units_do_not_matter():
    plain = og.minimize(valley, SQUARE, 9, rng=1)
    space = {"a": og.Real(0, 1e-9), "b": og.Real(1e6, 1e6 + 1)}
    other = og.maximize(lambda a, b: 5 - 1e-3 * valley(a * 1e9, b - 1e6), space, 9, rng=1)
    np.testing.assert_allclose(other.surrogates.history.x, plain.surrogates.history.x, atol=1e-3)
    assert other.best_value == max(trial.value for trial in other.trials)


def test_it_learns_where_trials_fail_and_stays_out():
    def fragile(a, b):
        if a > 0.55:
            raise MemoryError
        return np.nan if b < 0.2 else valley(a, b)

    with pytest.warns(UserWarning, match="raised an error, the first MemoryError"):
        result = og.minimize(fragile, SQUARE, 30, rng=0)
    assert sum(trial.failed for trial in result.trials[10:]) <= 3
    assert result.best_value < 1e-3


def test_a_slope_into_a_failing_region_stops_at_its_edge():
    result = og.minimize(lambda a, b: np.nan if a > 0.6 else (b - 0.4) ** 2 - a, SQUARE, 30, rng=0)
    assert sum(trial.failed for trial in result.trials[10:]) <= 8
    assert result.best_value < -0.57


def test_a_single_success_among_failures_is_built_on():
    search = og.Optimizer(SQUARE, rng=0)
    search.tell({"a": 0.95, "b": 0.95}, 0.95)
    run(search, lambda a, b: a if a > 0.8 and b > 0.7 else np.nan, 14)
    assert sum(not trial.failed for trial in search.trials) >= 5


@pytest.mark.parametrize("when", [0, 7])
def test_one_value_of_1e12_does_no_harm(when):
    calls = iter(range(100))
    result = og.minimize(lambda a, b: 1e12 if next(calls) == when else valley(a, b), SQUARE, 22, rng=0)
    assert result.best_value < 1e-3


@pytest.mark.parametrize("function", [lambda i, j: (i - 1) ** 2 + (j - 3) ** 2, lambda i, j: 7.0])
def test_a_grid_is_never_repeated_and_says_when_it_is_used_up(function):
    with pytest.warns(UserWarning, match="used up: all 25 settings"):
        result = og.minimize(function, dict.fromkeys("ij", og.Integer(0, 4)), 40, rng=0)
    assert len({tuple(trial.params.values()) for trial in result.trials}) == len(result.trials) == 25
    assert result.best_value == function(1, 3)


def test_a_constant_objective_goes_on_exploring():
    result = og.minimize(lambda a, b: 0.0, SQUARE, 20, rng=0)
    assert len({trial.params["a"] for trial in result.trials}) == 20
    assert result.best_value == 0 and np.isfinite(result.gain).all()


def test_noisy_replicates_are_judged_by_the_posterior_mean():
    search, rng = og.Optimizer({"t": og.Integer(0, 6)}, maximize=True, rng=0), np.random.default_rng(0)
    for t, level in enumerate([20, 25, 31, 35, 39, 43, 38]):
        for value in [51.5, 20, 23] if t == 2 else level + 3 * rng.standard_normal(3):
            search.tell({"t": t}, value)
    result = search.result()
    lower, upper = result.interval()
    assert result.best_params["t"] in (5, 6) and 30 < lower < result.best_value < upper < 51.5
    assert search.ask()["t"] in (4, 5, 6)  # replicates differ, so a repeat is allowed


def test_intervals_from_a_few_noisy_trials_cover_the_truth():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(20):
        search = og.Optimizer(SQUARE, noisy=True, rng=rng)
        for params in search.ask(10):
            search.tell(params, valley(**params) + 0.04 * rng.standard_normal())
        result = search.result()
        lower, upper = result.interval()
        covered += lower < valley(**result.best_params) < upper
    assert covered >= 16


def test_noise_is_discovered_without_being_declared():
    rng = np.random.default_rng(0)
    result = og.minimize(lambda a, b: valley(a, b) + 0.05 * rng.standard_normal(), SQUARE, 35, rng=0)
    assert result.noisy and result.best_value > min(trial.value for trial in result.trials)
    assert valley(**result.best_params) < 0.03


def test_fine_detail_is_not_taken_for_noise():
    result = og.minimize(lambda a, b: valley(a, b) + 0.05 * np.sin(90 * a) * np.sin(80 * b), SQUARE, 30, rng=0)
    assert not result.noisy and result.best_value == min(trial.value for trial in result.trials)


def test_a_reading_with_a_wide_error_bar_counts_for_little():
    search = og.Optimizer({"a": og.Real(0, 1)}, rng=0)
    for a in np.linspace(0, 1, 11):
        search.tell({"a": a}, (a - 0.7) ** 2, sd=0.01)
    search.tell({"a": 0.15}, -0.5, sd=5.0)
    assert search.result().best_params["a"] == pytest.approx(0.7)


def test_a_measured_limit_is_respected():
    limit = og.Measured("size", at_least=1.4)
    result = og.minimize(lambda a, b: (a**2 + b**2, {"size": a + b}), SQUARE, 22, constraints=[limit], rng=0)
    assert result.feasible and sum(result.best_params.values()) >= 1.4
    assert result.best_value == pytest.approx(0.98, abs=0.03)


def test_a_batch_is_varied_and_stays_pending_until_told():
    search = run(og.Optimizer(SQUARE, rng=0), lambda a, b: np.sin(9 * a) * np.cos(7 * b), 7)
    batch = [*search.ask(3), search.ask()]
    points = np.array([list(params.values()) for params in batch])
    assert np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(4, 1)].min() > 0.01
    search.tell({name: round(value, 3) for name, value in batch[1].items()}, 0.0)
    search.cancel(batch[0])
    assert search.pending == batch[2:]


def test_fixed_values_are_kept():
    search = run(og.Optimizer(SQUARE | {"s": og.Choice(["x", "y", "z"])}, rng=0), lambda a, b, s: valley(a, b), 12)
    assert [(p["a"], p["s"]) for p in search.ask(2, fixed={"a": 0.9, "s": "y"})] == [(0.9, "y")] * 2
    with pytest.raises(og.OgiveError, match=r"a cannot be fixed at 2; the nearest value is 1"):
        search.ask(fixed={"a": 2})


@pytest.mark.parametrize("pool", [False, True])
def test_a_saved_search_goes_on_exactly(tmp_path, pool):
    def function(a, b, s):
        return np.nan if a > 0.8 else valley(a, b) + len(s)

    space = SQUARE | {"s": og.Choice([(1,), (1, 2)])}
    space = og.Pool(og.Optimizer(space, rng=1).ask(40)) if pool else space
    search = run(og.Optimizer(space, constraints=[og.Constraint(["a", "b"], at_most=1.6)], rng=0), function, 9)
    waiting = search.ask()
    search.save(tmp_path / "search.json")
    copies = [search, og.Optimizer.load(tmp_path / "search.json"), pickle.loads(pickle.dumps(search))]
    for one in copies:
        one.tell(waiting, function(**waiting))
    copies[0].result()  # looking changes nothing
    first, *others = ([trial.params for trial in run(one, function, 3).trials] for one in copies)
    assert others == [first, first]


def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / "search.json").write_text('{"format": "ogive search 1"')
    with pytest.raises(og.OgiveError, match="is not a whole file"):
        og.Optimizer.load(tmp_path / "search.json")


def test_an_interrupted_run_keeps_its_trials():
    search = og.Optimizer(SQUARE, rng=0)

    def function(a, b):
        if len(search.trials) == 3:
            raise KeyboardInterrupt
        return a

    with pytest.raises(KeyboardInterrupt):
        og.minimize(function, search, 10)
    assert len(search.trials) == 3 and not search.pending


def test_a_broken_function_is_reported_with_its_cause():
    with pytest.raises(og.OgiveError, match="all 20 trials raised") as caught:
        og.minimize(lambda x: x, SQUARE, 100)
    assert isinstance(caught.value.__cause__, TypeError)


@pytest.mark.parametrize(
    ("params", "value", "message"),
    [
        ({"a": 0.5}, 1, "no value for 'b'"),
        ({"a": 0.5, "b": 0.5, "c": 1}, 1, "no parameter 'c'"),
        ({"a": "x", "b": 0.5}, 1, "a must be a finite number"),
        ({"a": 0.5, "b": 0.5}, "1", "must be one number"),
        ({"a": 0.5, "b": 0.5}, [1, 2], "must be one number"),
    ],
)
def test_a_bad_trial_is_refused_and_changes_nothing(params, value, message):
    search = og.Optimizer(SQUARE, rng=0)
    search.ask()
    before = copy.deepcopy(search)
    with pytest.raises(og.OgiveError, match=message):
        search.tell(params, value)
    assert not search.trials and search.ask() == before.ask()


def test_the_remaining_gain_covers_the_truth_and_shrinks():
    search = run(og.Optimizer(SQUARE, rng=0), valley, 6)
    early, late = search.result(), run(search, valley, 14).result()
    assert early.best_value < early.gain.upper and late.gain.upper < 0.1 * early.gain.upper


def test_the_pictures_show_progress_and_the_strongest_effect_first():
    space = SQUARE | {"s": og.Choice(["x", "y"])}
    result = og.maximize(lambda a, b, s: -9 * (b - 0.3) ** 2 + 0.1 * a, space, 16, rng=0)
    progress, strongest, *others = figures = result.figures()
    assert progress.layers[1].y[-1] == result.best_value == result.to_frame()["value"].max()
    curve = strongest.layers[1]
    assert strongest.x.label == "b" and curve.x[np.argmax(curve.y)] == pytest.approx(0.3, abs=0.05)
    assert len(others) == 2 and b"Effect of s" in render(figures, "svg")


def test_the_tuning_example_beats_the_defaults(capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "tune_svr.py"), run_name="__main__")
    assert example["result"].best_value < example["error"]() - 0.005
    assert "tuned:" in capsys.readouterr().out


def test_a_pools_names_go_with_their_rows(tmp_path):
    search = og.Optimizer(og.Pool({"name": list("abcde"), "dose": [5, 1, 4, 2, 3]}), rng=0)
    assert search.ask(fixed={"name": "d"}) == {"name": "d", "dose": 2}
    search.tell({"name": "c", "dose": 4}, 1.0)
    search.save(tmp_path / "search.json")
    again = og.Optimizer.load(tmp_path / "search.json")
    assert again.trials == search.trials and again.pending == search.pending and again.ask() == search.ask()
    twins = og.Optimizer(og.Pool({"name": list("abc"), "dose": [1, 1, 2]}), rng=0)
    assert sorted(one["name"] for one in twins.ask(3)) == list("abc")


def test_the_gain_on_a_dozen_steep_readings_is_of_the_right_size():
    def steep(a, b):
        return np.exp(8 * ((a - 0.3) ** 2 + (b - 0.8) ** 2))

    gains = []
    for seed in range(5):
        search = og.Optimizer(SQUARE, noisy=True)
        for a, b in np.random.default_rng(seed).random((12, 2)):
            search.tell({"a": a, "b": b}, steep(a, b))
        gains.append(search.result().gain.median)
    assert np.median(gains) < 0.5  # the best readings are between 1 and 1.5, and the lowest value is 1


def test_a_minimum_in_a_corner_is_not_measured_again_and_again():
    result = og.minimize(lambda **x: sum(x.values()), dict.fromkeys("abcdefghij", og.Real(0, 1)), 40, rng=0)
    assert result.best_value == 0 and pdist(result.surrogates.history.x, "chebyshev").min() > 1e-3


def test_a_needle_that_the_trend_points_away_from_is_still_found():
    """30 runs of 100 hit one of three needles two times in three. A search that trusts its model seldom does."""
    needles, grid = [(7, 2), (6, 7), (2, 7)], dict.fromkeys("ij", og.Integer(0, 9))
    results = [
        og.minimize(lambda i, j: -20 if (i, j) in needles else i + j, grid, 30, rng=seed) for seed in range(10)
    ]
    assert sum(result.best_value == -20 for result in results) >= 3


def test_a_stalled_search_changes_one_parameter_of_the_best_by_far():
    search = og.Optimizer(dict.fromkeys("ijk", og.Integer(0, 9)), rng=0)
    og.minimize(lambda i, j, k: -20 if (i > 5 and j == k == 0) else i + j + k, search, 26)
    assert search.result().best_value == -20  # 4 settings in 1,000


def test_the_gain_allows_for_what_rough_values_may_hide():
    held = 0
    for seed in range(10):
        values = np.random.default_rng(seed).lognormal(size=(10, 10)) * np.linspace(1, 2, 10)
        result = og.maximize(lambda i, j, v=values: v[i, j], dict.fromkeys("ij", og.Integer(0, 9)), 15, rng=seed)
        held += values.max() - result.best_value <= result.gain.upper
    assert held >= 8
