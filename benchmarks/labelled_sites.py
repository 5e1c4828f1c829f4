"""Two classes at many sites: Laplace's method on the Vecchia solver, beside GPBoost's."""

import multiprocessing

import numpy as np
from scipy.special import expit

import ogive as og
from benchmarks.harness import Split, cached, options, print_table, timed
from benchmarks.many_rows import sites

KERNEL = "matern(nu=1.5, length=learn())"
SPEED_UP = 3
EQUAL_LOSS = 0.001


def labelled_sites(n: int, n_test: int) -> Split:
    """The log odds are twice the field of the regression benchmark."""
    field, rng = sites(n, n_test), np.random.default_rng(1)
    y, y_test = ((rng.random(len(f)) < expit(2 * f)).astype(int) for f in (field.y, field.y_test))
    return Split(field.x, y, field.x_test, y_test)


def log_loss(y: np.ndarray, probability: np.ndarray) -> float:
    return float(-np.mean(np.log(np.where(y == 1, probability, 1 - probability))))


def gpboost_model(split: Split):
    """Its defaults: 20 neighbours, and iterative solves with stochastic traces."""
    import gpboost

    return gpboost.GPModel(
        gp_coords=split.x,
        cov_function="matern",
        cov_fct_shape=1.5,
        gp_approx="vecchia",
        likelihood="bernoulli_logit",
    )


def fit_gpboost(split: Split) -> dict:
    model, seconds = timed(lambda: gpboost_model(split).fit(y=split.y))
    return {"fit": seconds, "parameters": np.ravel(model.get_cov_pars(format_pandas=False)).tolist()}


def fit_gpboost_within(split: Split, seconds: float) -> dict:
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        pool.apply(np.zeros, [1])  # waits for the process to start
        try:
            return pool.apply_async(fit_gpboost, [split]).get(seconds)
        except multiprocessing.TimeoutError:
            return {"fit": seconds, "parameters": None}


def gpboost_loss(split: Split, parameters: list[float]) -> float:
    """From the latent means: its variances take a thousand more solves."""
    predicted = gpboost_model(split).predict(
        y=split.y, cov_pars=np.array(parameters), gp_coords_pred=split.x_test, predict_response=False
    )
    return log_loss(split.y_test, expit(predicted["mu"]))


def compare(n: int, peer_limit: float, rerun: bool) -> list:
    split = labelled_sites(n, 10_000)
    peer = cached(f"gpboost_labelled_{n}", lambda: fit_gpboost_within(split, peer_limit), rerun)
    post, fit = timed(lambda: og.GP(KERNEL, og.Bernoulli(), mean=0.0).fit(split.x, split.y))
    probabilities, predict = timed(lambda: post.predict(split.x_test).probabilities[:, 1])
    full, plain = (log_loss(split.y_test, p) for p in (probabilities, expit(post.latent(split.x_test).mean)))
    # A fit that was stopped has no parameters of its own, so it is given ours.
    parameters = peer["parameters"] or [post.gp.kernel.sd**2, post.gp.kernel.length]
    peer_loss = cached(f"gpboost_labelled_{n}_loss", lambda: gpboost_loss(split, parameters), rerun)
    over, ratio = "" if peer["parameters"] else "over ", peer["fit"] / fit
    met = ratio >= SPEED_UP and plain <= peer_loss + EQUAL_LOSS
    losses = (f"{loss:.5f}" for loss in (full, plain, peer_loss))
    return [n, fit, f"{over}{peer['fit']:.1f}", f"{over}{ratio:.1f}", predict, *losses, met]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--peer-limit", type=float, default=3600, help="seconds after which GPBoost is stopped")
    given = parser.parse_args()
    small = labelled_sites(200, 1)  # loads the compiled code
    og.GP(KERNEL, og.Bernoulli(), solver="vecchia").fit(small.x, small.y).predict(small.x_test)
    header = ["sites", "fit (s)", "GPBoost's", "times faster", "predict (s)", "log loss"]
    print_table(
        [*header, "from latent means", "GPBoost's", "target"],
        [compare(n, given.peer_limit, given.rerun_peers) for n in (10_000, 100_000)],
    )


if __name__ == "__main__":
    main()
