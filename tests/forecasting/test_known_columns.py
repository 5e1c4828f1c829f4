"""Futures, holidays, events and totals, in Python and on the command line."""

import io

import holidays
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import ogive as og
from ogive.cli.app import app
from ogive.data.events import read_events

DAYS = pd.date_range("2024-01-01", periods=100)
_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"temp": _rng.uniform(0, 30, 100).round(1), "day": DAYS, "deal": _rng.choice(["no", "half"], 100)}
)
TRUTH = (100 + (TABLE.temp - 15) ** 2 / 3 + 40 * (TABLE.deal == "half")).to_numpy()
Y = TRUTH + _rng.normal(0, 2, 100)
PAST, FUTURE = TABLE[:86], TABLE[86:]
PLAIN = {"backtest": False, "transform": "none", "likelihood": "gaussian"}


@pytest.fixture(scope="module")
def ahead():
    return og.forecast(PAST, Y[:86], future=FUTURE[::-1], transform="none", likelihood="gaussian")


def test_curved_effects_serve_the_forecast_and_its_backtest(ahead):
    assert list(ahead.times) == list(FUTURE.day)
    assert ahead.mean == pytest.approx(TRUTH[86:], abs=4)
    assert ahead.backtest.mae < 4 < ahead.backtest.naive_mae
    assert_allclose(ahead.posterior.predict(FUTURE).sd, ahead.sd)
    deal = ahead.effects().set_index("of").loc["deal"]
    assert deal.lower < 40 * (1 if deal.when == "half against no" else -1) < deal.upper
    assert np.corrcoef(ahead.posterior.component("temp", FUTURE).mean, (FUTURE.temp - 15) ** 2)[0, 1] > 0.99


def test_the_report_shows_each_effect(ahead, tmp_path):
    og.report(ahead, tmp_path / "page.html")
    assert f"<td>{ahead.effects().when[0]}</td>" in (tmp_path / "page.html").read_text()


def test_the_future_may_be_the_last_rows_or_on_an_index(ahead):
    blank = np.where(np.arange(100) < 86, Y, np.nan)
    assert_allclose(og.forecast(TABLE, blank, **PLAIN).mean, ahead.mean)
    shorter = og.forecast(PAST.set_index("day"), Y[:86], 5, future=FUTURE.set_index("day"), **PLAIN)
    assert_allclose(shorter.mean, ahead.mean[:5])


def test_a_missing_future_value_widens_only_its_own_interval(ahead):
    sd = og.forecast(PAST, Y[:86], future=FUTURE.assign(temp=FUTURE.temp.where(FUTURE.index != 90)), **PLAIN).sd
    assert sd[4] == pytest.approx(np.std((PAST.temp - 15) ** 2 / 3), rel=0.25)
    assert_allclose(np.delete(sd, 4), np.delete(ahead.sd, 4))


def test_an_effect_is_uncertain_beyond_the_values_seen(ahead):
    assert ahead.posterior.predict(FUTURE.assign(temp=45.0)).sd.min() > 5 * ahead.sd.max()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"future": FUTURE.drop(90)}, r"missing 1 time \(2024-03-31\).*daily"),
        ({"future": FUTURE, "horizon": 20}, "missing 6 times"),
        ({"future": TABLE[84:]}, "2 times .* not after the past's last row, 2024-03-26"),
        ({"future": pd.concat([FUTURE, FUTURE[:1]])}, "more than one row"),
        ({"future": FUTURE.assign(day=FUTURE.day + pd.Timedelta("12h"))}, "off the past's calendar"),
        ({"future": FUTURE.rename(columns={"temp": "temps"})}, "'temp' that the future lacks.*'temps'"),
        ({"future": FUTURE.assign(day=FUTURE.day.where(FUTURE.index != 90))}, "1 row without 'day'"),
        ({"future": FUTURE[:0]}, "no rows"),
        ({"horizon": 5}, "needs their future values"),
        ({"future": FUTURE, "holidays": "Germny"}, "no holidays for a country 'Germny'.*'Germany'"),
        ({"future": FUTURE, "holidays": "de-XY"}, "DE has no region 'XY'"),
        ({"future": FUTURE, "holidays": "US", "kernel": "matern"}, "leave it out"),
        ({"future": FUTURE, "events": {"name": ["sale"]}}, "0 columns of dates"),
        ({"future": FUTURE, "events": {"from": ["2024-02-02"], "to": ["2024-02-01"]}}, "ends before it starts"),
    ],
)
def test_what_is_wrong_is_named(options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.forecast(PAST, Y[:86], **options)


def test_events_are_read_in_any_order_beside_other_columns():
    table = {"remarks": ["", "wet"], "last": ["1970-01-03", "1970-01-09"], "first": ["1970-01-02", "1970-01-09"]}
    assert read_events(table | {"Event name": ["fair", "sale"]}, None) == (("fair", (1, 2)), ("sale", (8,)))


def test_holidays_need_dates():
    with pytest.raises(og.OgiveError, match="holidays fall on dates"):
        og.forecast(Y, horizon=5, holidays="US")


def test_holidays_are_like_sundays_at_any_date_and_after_loading(tmp_path):
    days = pd.date_range("2022-06-01", "2026-12-31", tz="Europe/Berlin")
    is_off = np.isin(days.date, list(holidays.Germany(subdiv="BY", years=range(2022, 2027))))
    usual = np.array([100, 104, 105, 106, 102, 65, 50])[np.where(is_off, 6, days.day_of_week)]
    y = usual + np.random.default_rng(0).normal(0, 2, len(days))
    ahead = og.forecast(days[:500], y[:500], 100, holidays="germany-Bayern", **PLAIN)
    assert ahead.mean == pytest.approx(usual[500:600], abs=4)
    effects = ahead.effects().set_index("when").effect
    assert effects[["Good Friday", "Easter Monday", "Corpus Christi"]].tolist() == pytest.approx(
        [-52, -50, -56], abs=4
    )
    ahead.posterior.update(days[500:600], y[500:600]).save(tmp_path / "model.ogive")
    easter = (days >= "2026-03-30") & (days < "2026-04-10")
    assert og.load(tmp_path / "model.ogive").predict(days[easter]).mean == pytest.approx(usual[easter], abs=6)


def test_events_bring_the_days_around_them_and_a_new_one_is_like_the_rest():
    days = pd.date_range("2023-01-01", periods=330)
    starts = np.array([11, 48, 70, 123, 150, 192, 231, 277, 305])
    events = pd.DataFrame(
        {"name": ["sale"] * 9 + ["<b>new"], "first": days[[*starts, 320]], "last": days[[*starts + 1, 320]]}
    )
    usual = np.full(330, 100.0)
    for offset, change in {-3: -20, -2: -20, -1: -20, 0: 80, 1: 80}.items():
        usual[starts + offset] += change
    y = usual + np.random.default_rng(0).normal(0, 3, 330)
    ahead = og.forecast(days[:300], y[:300], 30, events=events, **PLAIN)
    assert ahead.mean[:15] == pytest.approx(usual[300:315], abs=5)
    assert ahead.mean[20] > 140 and ahead.sd[20] > 2 * ahead.sd[5]


@pytest.mark.parametrize("nothing", [[], {}, pd.DataFrame()])
def test_an_empty_table_has_no_events(nothing):
    assert read_events(nothing, None) == ()


def test_easter_moves_between_months():
    months = pd.date_range("2000-01-31", "2025-12-31", freq="ME")
    easters = pd.date_range("2000", "2026", freq=pd.offsets.Easter())
    usual = 100 + 30 * months.to_period("M").isin((easters + pd.Timedelta("1D")).to_period("M"))
    y = usual + np.random.default_rng(0).normal(0, 2, len(months))
    ahead = og.forecast(months[-170:-24], y[-170:-24], 24, holidays="DE", **PLAIN)
    assert ahead.mean == pytest.approx(usual[-24:], abs=5)


def test_totals_add_the_covariance(ahead):
    totals, in_march = ahead.totals("1mo"), ahead.times.month == 3
    assert totals.times.strftime("%m-%d").tolist() == ["03-01", "04-01"]
    assert totals.mean[0] == pytest.approx(ahead.mean[in_march].sum())
    assert totals.var[0] == pytest.approx(in_march @ ahead.cov @ in_march)
    weeks = ahead.totals("1w").to_frame()
    assert (weeks.steps.tolist(), weeks.complete.tolist()) == ([5, 7, 2], [False, True, False])
    assert ahead.totals(7).complete.all()
    with pytest.raises(og.OgiveError, match="totals need a period"):
        ahead.totals("monthly")


def test_totals_on_a_log_scale_keep_to_local_days():
    hours = pd.date_range("2024-03-27", "2024-03-29 23:00", freq="h", tz="Europe/Berlin")
    y = np.exp(np.random.default_rng(0).normal(0, 0.1, 72).cumsum())
    ahead = og.forecast(
        hours, y, 71, kernel="matern(nu=0.5)", transform="log", likelihood="gaussian", backtest=False
    )
    totals, draws = ahead.totals("1d"), ahead.sample(20_000, rng=1)[:, 24:47].sum(axis=1)
    assert totals.steps.tolist() == [24, 23, 24] and totals.complete.all()
    assert totals.quantile([0.1, 0.5, 0.9])[1] == pytest.approx(np.quantile(draws, [0.1, 0.5, 0.9]), rel=0.03)
    assert totals.prob_above(np.median(draws))[1] == pytest.approx(0.5, abs=0.03)


def test_closed_hours_stay_closed_until_a_row_says_otherwise(tmp_path):
    hours = pd.date_range("2024-03-18", periods=24 * 15, freq="h", tz="Europe/Berlin")
    is_open = (hours.hour >= 9) & (hours.hour < 17)
    y = is_open * np.random.default_rng(0).lognormal(4, 0.3, len(hours))
    ahead = og.forecast(hours[:288], y[:288], 72)
    assert np.array_equal(ahead.mean > 0, is_open[288:]) and ahead.backtest.mae < ahead.backtest.naive_mae
    ahead.posterior.update(hours[288:294], y[288:294]).save(tmp_path / "shop.ogive")
    post = og.load(tmp_path / "shop.ogive")
    assert np.array_equal(post.sample_functions(1, rng=0)(hours[288:])[0] > 0, is_open[288:])
    assert len(post.gp.fit(hours, y).data) == is_open.sum()
    assert post.update(hours[[-2]], [50.0]).predict(hours[[-2]] + pd.Timedelta("1D")).mean > 20


def shops():
    return pd.concat([TABLE.assign(shop="a", y=Y), TABLE.assign(shop="b", temp=30 - TABLE.temp, y=2 * Y)])


def test_groups_share_out_the_future(ahead):
    past, future = shops().loc[lambda one: one.day <= DAYS[85]], shops().loc[lambda one: one.day > DAYS[85]]
    found = og.forecast_groups(past, "y", "shop", future=future, totals="1mo", workers=1, **PLAIN).to_frame()
    assert_allclose(found["mean"], np.outer([1, 2], ahead.totals("1mo").mean).ravel(), rtol=0.01)


@pytest.mark.parametrize("by", [[], ["--by", "shop", "--workers", "1"], ["--by", "shop", "--group", "a"]])
@pytest.mark.parametrize("apart", [True, False])
def test_the_command_reads_a_future_apart_or_at_the_end(ahead, tmp_path, by, apart):
    table = (shops() if by else TABLE.assign(y=Y)).assign(visitors=lambda one: one.y.round() + 7)
    is_future = table.day > DAYS[85]
    table.loc[is_future, ["y", "visitors"]] = np.nan
    (table[~is_future] if apart else table).to_csv(tmp_path / "past.csv", index=False)
    table[is_future].drop(columns=["y", "visitors"]).to_csv(tmp_path / "future.csv", index=False)
    options = ["--future", tmp_path / "future.csv"] if apart else []
    plain = ["--no-backtest", "--transform", "none", "--likelihood", "gaussian"]
    command = ["forecast", tmp_path / "past.csv", "--y", "y", *options, *by, *plain, "--totals", "1w"]
    done = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    assert_allclose(pd.read_csv(io.StringIO(done.stdout))["mean"][:3], ahead.totals("1w").mean, rtol=1e-4)


def test_the_command_forecasts_a_reading_that_has_yet_to_come_in(tmp_path):
    TABLE.assign(y=np.where(np.arange(100) < 85, Y, np.nan))[:86].to_csv(tmp_path / "past.csv", index=False)
    TABLE[86:].to_csv(tmp_path / "future.csv", index=False)
    command = ["forecast", tmp_path / "past.csv", "--y", "y", "--future", tmp_path / "future.csv", "--no-backtest"]
    done = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert_allclose(pd.read_csv(io.StringIO(done.stdout))["mean"], TRUTH[85:], rtol=0.05)


def test_a_blank_future_follows_its_own_columns_season():
    rng, months = np.random.default_rng(0), pd.date_range("2015", periods=104, freq="MS")
    usual = 10 - 10 * np.cos(np.pi * (months.month.to_numpy() - 1) / 6)
    x = pd.DataFrame({"month": months, "warmth": usual + rng.normal(0, 2, 104)})
    y = 100 + 3 * x.warmth + rng.normal(0, 1, 104)
    ahead = og.forecast(x[:96], y[:96], future=x[96:].assign(warmth=np.nan), backtest=False)
    assert_allclose(ahead.mean, 100 + 3 * usual[96:], atol=5)
    assert_allclose(ahead.sd, np.hypot(3 * 2, 1), rtol=0.3)


def test_the_blanks_of_a_period_err_together_as_their_column_does():
    rng, days = np.random.default_rng(0), pd.date_range("2024", periods=130)
    x = pd.DataFrame(
        {"day": days, "price": 50 + rng.normal(0, 1, 130).cumsum(), "deal": rng.choice(["a", "b"], 130)}
    )
    y = 300 - 2 * x.price + 0.5 * (x.deal == "a") + rng.normal(0, 0.2, 130)
    ahead = og.forecast(x[:100], y[:100], future=x[100:].assign(price=np.nan, deal=None), backtest=False)
    of_a_random_walk = 2 * np.sqrt(np.sum(np.arange(1, 31) ** 2))
    assert_allclose(ahead.totals(30).sd, of_a_random_walk, rtol=0.5)
