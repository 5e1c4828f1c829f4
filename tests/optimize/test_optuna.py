import math
import pickle
import time

import optuna
import pytest
from optuna.testing import pytest_samplers
from optuna.trial import TrialState

from ogive.optuna import OgiveSampler

optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunasOwn(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: OgiveSampler(seed=0)


def valley(trial):
    return (trial.suggest_float("a", 0, 1) - 0.3) ** 2 + 2 * (trial.suggest_float("b", 0, 1) - 0.65) ** 2


def studied(objective, count, direction="minimize", storage=None, **options):
    study = optuna.create_study(sampler=OgiveSampler(seed=0), direction=direction, storage=storage)
    study.optimize(objective, count, **options)
    return study


def test_a_seed_repeats_a_study_and_a_pickle_goes_on_with_it():
    study, again = (studied(lambda trial: -valley(trial), 14, "maximize") for _ in range(2))
    again = pickle.loads(pickle.dumps(again))
    for one in (study, again):
        one.optimize(lambda trial: -valley(trial), 3)
    assert [trial.params for trial in study.trials] == [trial.params for trial in again.trials]
    assert study.best_value > -1e-3


def test_conditional_parameters_are_optimised_too():
    def objective(trial):
        shared = (trial.suggest_float("x", 0, 1) - 0.2) ** 2
        if trial.suggest_categorical("kind", ["flat", "deep"]) == "flat":
            return shared + 0.5 + trial.suggest_float("f", 0, 1)
        return shared + valley(trial)

    assert studied(objective, 35).best_value < 5e-3


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
def test_choices_may_be_any_objects():
    study = studied(lambda trial: trial.suggest_categorical("f", [abs, round])(valley(trial)), 8)
    assert study.best_params["f"] is round


def test_trials_that_fail_before_asking_for_everything_still_teach():
    def objective(trial):
        if trial.suggest_float("a", 0, 1) > 0.5:
            raise RuntimeError
        return valley(trial)

    study = studied(objective, 28, catch=RuntimeError)
    assert sum(trial.state == TrialState.FAIL for trial in study.trials[10:]) <= 3 and study.best_value < 1e-3


def test_pruned_trials_steer_it_away():
    def objective(trial):
        trial.report(value := valley(trial), 0)
        if value > 0.15:
            raise optuna.TrialPruned
        return value

    study = studied(objective, 18)  # later it has the minimum, and looks elsewhere
    assert sum(trial.state == TrialState.PRUNED for trial in study.trials[8:]) <= 3 and study.best_value < 3e-3


def test_constraints_that_trials_set_are_respected():
    def objective(trial):
        value = valley(trial)
        trial.set_constraint("a is large", 0.6 - trial.params["a"])
        return value

    assert studied(objective, 20).best_value == pytest.approx(0.09, abs=0.01)


def test_parallel_workers_never_take_the_same_setting():
    def objective(trial):
        first = trial.suggest_int("i", 0, 7)
        time.sleep(0.005)
        return (first - 2) ** 2 + (trial.suggest_int("j", 0, 7) - 5) ** 2

    study = studied(objective, 1)
    study.optimize(objective, 19, n_jobs=3)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 20


def test_another_process_sees_running_trials_through_the_storage(tmp_path):
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(tmp_path / "log")))
    name = studied(lambda trial: trial.suggest_int("i", 0, 2) + trial.suggest_int("j", 0, 1), 1, storage=storage)
    studies = [
        optuna.load_study(study_name=name.study_name, storage=storage, sampler=OgiveSampler(seed=1))
        for _ in "abcde"
    ]
    started = [(trial := study.ask(), trial.suggest_int("i", 0, 2)) for study in studies]
    assert len({(i, trial.suggest_int("j", 0, 1)) for trial, i in started}) == 5


@pytest.mark.parametrize("met", [-1.0, 0.0, -math.inf])
def test_an_infinite_constraint_is_broken(met):
    def objective(trial):
        value = valley(trial)
        trial.set_constraint("a is large", math.inf if trial.params["a"] < 0.6 else met)
        return value

    study = studied(objective, 30)
    assert sum(trial.params["a"] < 0.6 for trial in study.trials[10:]) <= 8 and study.best_value < 0.11


@pytest.mark.parametrize(
    ("low", "high", "log"), [(0, 2**63 - 1, False), (1 - 2**63, 2**64, False), (1, 2**63 - 1, True)]
)
def test_whole_numbers_may_be_of_any_size(low, high, log):
    study = studied(lambda trial: valley(trial) - trial.suggest_int("n", low, high, log=log) / high, 14)
    assert all(low <= trial.params["n"] <= high for trial in study.trials)
    assert study.best_params["n"] > 0.9 * high


def test_a_stored_constraint_of_nan_is_broken():
    """Optuna refuses to set one, but an imported trial may hold it."""
    study, space = studied(valley, 0), {"a": optuna.distributions.FloatDistribution(0, 1)}
    for a in (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.85, 1.0):
        held = {"constraints": [math.nan if a < 0.6 else -1.0]}
        study.add_trial(optuna.trial.create_trial(params={"a": a}, distributions=space, value=a, system_attrs=held))
    assert study.ask(space).params["a"] > 0.5
