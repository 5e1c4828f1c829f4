"""`og.cluster` on simulated series."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import ogive as og
from ogive.figures import render

SHAPES = [lambda t: np.sin(6 * t), lambda t: np.cos(6 * t), lambda t: 2 * t - 1, lambda t: -np.sin(9 * t)]
OWN = og.Matern(sd=0.2, length=0.2)


def simulated(sizes, seed=0, own=OWN, noise=0.1, points=(8, 12)):
    rng, truth, parts = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes), []
    for i, group in enumerate(truth):
        t = rng.random(rng.integers(*points))
        y = SHAPES[group](t) + og.GP(own)(t).sample(1, rng=rng)[0] + noise * rng.normal(size=len(t))
        parts.append(pd.DataFrame({"id": f"s{i}", "t": t, "y": y}))
    return pd.concat(parts, ignore_index=True), truth


def wide(sizes, seed=0, points=12):
    rng, t, truth = np.random.default_rng(seed), np.linspace(0, 1, points), np.repeat(range(len(sizes)), sizes)
    strays = og.GP(OWN)(t).sample(len(truth), rng=rng) + 0.1 * rng.normal(size=(len(truth), points))
    return t, np.array([SHAPES[group](t) for group in truth]) + strays, truth


TABLE, TRUTH = simulated([30, 20, 10, 5])


@pytest.fixture(scope="module")
def found():
    return og.cluster(TABLE, "y", "id")


def test_recovers_the_groups_largest_first(found):
    assert found.labels.tolist() == TRUTH.tolist()
    assert found.labels.index.tolist() == [f"s{i}" for i in range(65)]
    assert found.memberships.sum(axis=1).to_numpy() == pytest.approx(1)
    assert found.to_frame().misfit.mean() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    "stuck", [np.zeros(12), np.random.default_rng(0).normal(3, 1e-3, (30, 12)), np.arange(12) / 4]
)
def test_stuck_sensors_and_copies_leave_the_other_series_as_they_were(stuck):
    t, y, truth = wide([15, 15, 15])
    found = og.cluster(t, np.vstack([y, np.broadcast_to(stuck, (30, 12))])).to_frame()
    assert adjusted_rand_score([*truth, *[3] * 30], found.cluster) == 1
    assert found.misfit[:45].median() == pytest.approx(1, abs=0.15)
    assert found.misfit[45:].max() < 0.5


def test_bands_cover_the_curves_and_new_members(found):
    new, truth = simulated([15] * 4, seed=1)
    inside = []
    for k, shape in enumerate(SHAPES):
        rows = new[new.id.isin([f"s{i}" for i in np.flatnonzero(truth == k)])]
        band, curve = found.curves(rows.t).query(f"cluster == {k}"), found.curve(k, rows.t)
        assert band["mean"].to_numpy() == pytest.approx(curve.mean)
        assert band.upper.to_numpy() == pytest.approx(curve.interval(0.95)[1])
        assert 0.3 < np.sqrt(np.mean(((curve.mean - shape(rows.t)) / curve.sd) ** 2)) < 1.8
        inside += list((band.member_lower.to_numpy() < rows.y) & (rows.y < band.member_upper.to_numpy()))
    assert np.mean(inside) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_dead_sensors_may_be_the_majority(jitter):
    t, y, truth = wide([12, 12, 12])
    found = og.cluster(t, np.vstack([y, np.random.default_rng(0).normal(0, jitter, (200, 12))])).to_frame()
    assert adjusted_rand_score([*truth, *[3] * 200], found.cluster) == 1
    assert found.misfit[:36].median() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("level", "factor"), [(0, 0.05), (20, 10)])
def test_each_cluster_has_misfits_and_a_band_of_its_own_size(level, factor):
    t, y, truth = wide([20, 15, 10])
    y[:20] = level + SHAPES[0](t) + factor * (y[:20] - SHAPES[0](t))
    found = og.cluster(t, y)
    assert found.labels.tolist() == truth.tolist()
    assert found.to_frame().misfit.groupby(truth).median().to_numpy() == pytest.approx(1, abs=0.15)
    reach = found.curves().eval("member_upper - mean").to_numpy().reshape(3, -1).mean(axis=1)
    assert reach == pytest.approx(1.96 * np.hypot(0.2, 0.1) * np.array([factor, 1, 1]), rel=0.3)
    assert "by cluster" in found.summary()


@pytest.mark.parametrize(("height", "remove"), [(8, None), (8, "scale"), (-9999, None)])
def test_spikes_show_in_misfits_but_do_not_move_series(height, remove):
    t, y, truth = wide([20, 15, 10], points=20)
    spikes = np.random.default_rng(1).random(y.shape) < 0.02
    found = og.cluster(t, y := y + height * spikes, remove=remove)
    table = found.to_frame()
    assert table.cluster.tolist() == found.assign(t, y).cluster.tolist() == truth.tolist()
    assert (table.misfit > 3).tolist() == spikes.any(axis=1).tolist()
    assert found.summary().to_dict()["spikes"] == pytest.approx(spikes.sum(), abs=1)


def test_a_peak_that_a_whole_group_has_is_no_spike():
    t, y, truth = wide([15, 10], points=20)
    y[15:, 7] += 4
    found = og.cluster(t, y)
    assert (found.labels.tolist(), found.spikes) == (truth.tolist(), 0)
    assert found.curve(1).mean[7] == pytest.approx(SHAPES[1](t[7]) + 4, abs=0.2)


def test_an_index_of_dates_is_the_times_unless_the_columns_are():
    _, y, truth = wide([7, 5])
    days = pd.date_range("2024", periods=12)
    sensors = og.cluster(pd.DataFrame(y.T, days, [f"s{i}" for i in range(12)]))
    assert sensors.labels.to_dict() == {f"s{i}": k for i, k in enumerate(truth)}
    hours = og.cluster(pd.DataFrame(y, days, [f"h{i}" for i in range(12)]))
    assert hours.labels.to_dict() == dict(zip(days, truth, strict=True))
    with pytest.warns(UserWarning, match=r"frame\.T"):
        og.cluster(pd.DataFrame(y, days), clusters=1)


def test_the_columns_of_new_series_keep_their_times():
    t, y, _ = wide([8, 8])
    timed = og.cluster(t, y)
    assert timed.assign(y).equals(timed.assign(t, y))
    frame = pd.DataFrame(y, columns=list("abcdefghijkl"))
    named = og.cluster(frame)
    assert named.assign(frame.iloc[:, :3:-1]).equals(named.assign(np.arange(4, 12), y[:, 4:]))
    for unknown in (y[:, 4:], frame.rename(columns={"c": "z"})):
        with pytest.raises(og.OgiveError, match="columns are unknown"):
            named.assign(unknown)


def test_cuts_every_numpy_duration():
    _, y, truth = wide([8, 8])
    times = pd.date_range("2021-01-01", periods=y.size, freq="2h")
    assert adjusted_rand_score(truth, og.cluster(times, y.ravel(), every=np.timedelta64(1, "D")).labels) == 1


def test_assigns_new_series(found):
    new, truth = simulated([5] * 4, seed=2)
    assert pickle.loads(pickle.dumps(found)).assign(new, "y", "id").cluster.tolist() == truth.tolist()
    assert found.assign(TABLE, "y", "id").to_numpy() == pytest.approx(found.to_frame().to_numpy(), abs=0.02)
    t = np.linspace(0, 1, 20)
    assert found.assign(t, 3 * np.sin(20 * t)).misfit.item() > 3
    far = found.assign(t + 100, np.zeros(20))  # where nothing is known, the sizes decide
    assert far[["p0", "p1", "p2", "p3"]].to_numpy()[0] == pytest.approx(found.sizes / 65, abs=0.02)


def test_units_and_row_order_do_not_matter(found):
    other = TABLE.assign(t=1e6 + 3e4 * TABLE.t, y=1e-5 * TABLE.y + 7).sample(frac=1, random_state=0)
    again = og.cluster(other.t, other.y, by=other.id)
    pd.testing.assert_frame_equal(again.memberships, found.memberships, atol=1e-3)
    assert (again.curve(1).mean - 7) / 1e-5 == pytest.approx(found.curve(1).mean, abs=1e-3)


def test_summary_and_pictures(found):
    assert json.loads(json.dumps(found.summary().to_dict()))["clusters"][3]["size"] == 5
    assert "4, chosen from the data" in found.summary()
    assert len(found.figures()) == 5
    assert render(found.figures()[:2], "svg").startswith(b"<?xml")


@pytest.mark.parametrize(("own", "noise"), [(og.Matern(0.5, 0.5, 0.2), 0.1), (og.RBF(0.5, 0.3), 0.01)])
def test_one_group_is_not_split(own, noise):
    assert og.cluster(simulated([50], own=own, noise=noise)[0], "y", "id").count == 1


@pytest.mark.parametrize("seed", range(2))
def test_neither_wild_series_nor_a_range_of_amplitudes_are_groups(seed):
    rng, (t, values, _) = np.random.default_rng(seed), wide([150], seed)
    wild = np.sin(6 * t) + (values - np.sin(6 * t)) / np.sqrt(rng.chisquare(4, (150, 1)) / 4)
    assert og.cluster(t, wild).count == 1
    assert og.cluster(t, values + rng.normal(size=(150, 1)) * np.sin(6 * t)).count == 1


def test_wide_with_gaps_is_the_long_table():
    t, values, truth = wide([12, 8])
    values[np.random.default_rng(0).random(values.shape) < 0.3] = np.nan
    frame = pd.DataFrame(values, [f"z{20 - i}" for i in range(20)], t)
    found, long = og.cluster(frame), og.cluster(np.tile(t, 20), values.ravel(), np.repeat(range(20), 12))
    assert found.labels.index.tolist() == frame.index.tolist()
    assert found.labels.tolist() == truth.tolist()
    assert found.log_evidence == pytest.approx(long.log_evidence)


@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_a_given_number_of_clusters(count):
    t, values, _ = wide([4, 4, 4])
    found = og.cluster(t, values, clusters=count)
    assert found.count == found.labels.nunique() == count


@pytest.mark.parametrize("remove", ["level", "scale"])
def test_by_shape(remove):
    rng, (t, values, truth) = np.random.default_rng(0), wide([15, 15, 15], points=20)
    values = values * (np.exp(2 * rng.normal(size=(45, 1))) if remove == "scale" else 1) + 1e3 * rng.normal(
        size=(45, 1)
    )
    found = og.cluster(t, values, remove=remove)
    assert adjusted_rand_score(truth, found.labels) == 1
    assert found.curve(0).mean.mean() == pytest.approx(0, abs=1e-9)
    assert found.curve(0).sd.max() < 0.2


def test_days_go_by_the_wall_clock():
    times = pd.date_range(
        "2024-03-11", "2024-04-14 23:00", freq="h", tz="Europe/Paris"
    )  # across a change of clocks
    load = np.where(times.day_of_week < 5, np.abs(times.hour - 13) < 5, 0) + np.random.default_rng(0).normal(
        0, 0.1, len(times)
    )
    found = og.cluster(pd.Series(load, times), every="day")
    assert found.labels.tolist() == [0, 0, 0, 0, 0, 1, 1] * 5
    assert found.labels.index[0] == pd.Timestamp("2024-03-11")
    assert found.curves().iloc[:24, 1].tolist() == list(pd.to_timedelta(range(24), "h"))
    assert found.curve(0, pd.to_timedelta(["3h", "13h"])).mean == pytest.approx([0, 1], abs=0.1)
    assert found.figures()[1].title == "each piece's cluster"


def test_numbers_are_cut_despite_rounding():
    _, values, truth = wide([9, 6], points=10)
    assert og.cluster(np.arange(150) * 0.01, values.ravel(), every=0.1).labels.tolist() == truth.tolist()


def test_series_that_start_at_different_times():
    t, values, truth = wide([9, 6])
    x = (np.arange(12) + 50 * np.arange(15)[:, None]).ravel().astype("datetime64[D]")
    by = np.repeat(range(15), len(t))
    with pytest.raises(og.OgiveError, match=r"no two series overlap.*align"):
        og.cluster(x, values.ravel(), by)
    found = og.cluster(x, values.ravel(), by, align=True, kernel="rbf(length=3d)", deviation="matern")
    assert found.labels.tolist() == truth.tolist()
    assert "length=3d" in found.summary()


def test_long_series_are_averaged_and_say_so():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 5000)
    values = np.array([SHAPES[i // 6](t) + rng.normal(size=5000) for i in range(10)])
    found = og.cluster(t, values, resolution=25)
    assert found.labels.tolist() == [0] * 6 + [1] * 4
    assert "10 series averaged" in found.summary()
    band = found.curves()
    assert (band.member_upper - band["mean"]).to_numpy() == pytest.approx(1.96, rel=0.05)


def test_a_fast_cycle_is_not_lost_between_the_knots():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 120)
    values = np.array([np.sin(2 * np.pi * (25 + i // 6) * t) + 0.3 * rng.normal(size=120) for i in range(10)])
    assert og.cluster(t, values).labels.tolist() == [0] * 6 + [1] * 4


def test_groups_that_differ_only_in_level():
    t, values, _ = wide([40])
    assert (
        og.cluster(t, values + 2 * (np.arange(40) // 10)[:, None]).labels.tolist()
        == np.repeat(range(4), 10).tolist()
    )


@pytest.mark.parametrize("spike", [30, 1e9])
def test_one_wild_reading_spoils_only_its_own_series(spike):
    t, values, truth = wide([15, 10])
    values[0, 4] = spike
    table = og.cluster(t, values).to_frame()
    assert table.cluster[1:].tolist() == truth[1:].tolist()
    assert table.misfit[0] > 10 > table.misfit[1:].max()


def test_pieces_that_blend_are_split_only_if_they_come_in_spells():
    rng, (_, values, _) = np.random.default_rng(0), wide([300])
    values += 3 * np.abs(np.arange(300) % 50 / 25 - 1)[:, None]  # an even spread of levels, which has no valley
    assert og.cluster(np.arange(values.size), values.ravel(), every=12).count == 2
    assert og.cluster(np.arange(values.size), rng.permutation(values).ravel(), every=12).count == 1


def test_large_jobs_learn_from_samples(monkeypatch):
    monkeypatch.setattr("ogive.clustering.learning.SAMPLE_CELLS", 1e4)
    monkeypatch.setattr("ogive.clustering.search.MOST_LINKED", 40)
    assert og.cluster(TABLE, "y", "id").labels.tolist() == TRUTH.tolist()


def test_exact_copies():
    t = np.linspace(0, 1, 10)
    assert og.cluster(t, [np.sin(6 * t)] * 6 + [t] * 4).labels.tolist() == [0] * 6 + [1] * 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"by": None, "x": TABLE[["t", "y"]]}, "where one series ends"),
        ({"by": "ID"}, "did you mean 'id'"),
        ({"by": np.zeros(len(TABLE)), "x": TABLE[["t", "y"]]}, "only one series"),
        ({"by": TABLE.index.to_numpy(), "x": TABLE[["t", "y"]]}, "no curves"),
        ({"x": TABLE.assign(u=1)}, r"one input.*\(t, u\)"),
        ({"x": TABLE.assign(y=2.0)}, "constant"),
        ({"x": TABLE.assign(y=np.inf)}, "infinite"),
        ({"x": np.arange(3), "y": np.ones((3, 4)), "by": None}, r"y\.T"),
        ({"x": np.arange(2), "y": [[1, 2], [np.nan, np.nan]], "by": None}, "series 1 has no values"),
        ({"clusters": 66}, "66 clusters of 65"),
        ({"clusters": 0}, "from 1 to"),
        ({"remove": "levle"}, "did you mean 'level'"),
        ({"every": "day"}, "holds numbers"),
        ({"every": -1}, "positive"),
        ({"resolution": 10**6}, "resolution must be"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(og.OgiveError, match=message):
        og.cluster(**{"x": TABLE, "y": "y", "by": "id"} | change)
