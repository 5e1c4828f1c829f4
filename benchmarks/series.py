"""Long time series beside celerite2 and tinygp: the evidence, whole fits, predictive variances and memory.

Each peer is given its fastest route: celerite2 the better of finite differences and its own gradient through JAX,
and tinygp a compiled function. No time includes compilation.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter

import ogive as og
from benchmarks.harness import options, peak_memory, print_table, read_table, timed

SD, LENGTH, NOISE = 1.0, 20.0, 0.3


def series(count, seed=0):
    """Irregular times on a Matérn-3/2 path, which is simulated on a fine grid as twice-filtered noise."""
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.uniform(0.1, 1.9, count))
    decay = np.exp(-np.sqrt(3) / LENGTH)
    path = lfilter([1.0], [1.0, -2 * decay, decay**2], rng.standard_normal(int(times[-1]) + 2))
    values = np.interp(times, np.arange(len(path)), path * (SD / path.std()))
    return times, values + NOISE * rng.standard_normal(count)


def jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


def celerite_evidence(build, times, y, through_jax):
    """Minus the log evidence of a vector. `build(terms, exp, vector)` gives kernel, noise and mean."""
    if through_jax:
        exp = jax().numpy.exp
        import celerite2.jax as library
    else:
        import celerite2 as library

        exp = np.exp

    def loss(vector):
        kernel, variances, mean = build(library.terms, exp, vector)
        process = library.GaussianProcess(kernel, mean=mean)
        process.compute(times, diag=variances, **({} if through_jax else {"quiet": True}))
        return -process.log_likelihood(y)

    return loss


def tinygp_evidence(build, times, y):
    exp = jax().numpy.exp
    import tinygp

    def loss(vector, times, y):
        kernel, variances, mean = build(tinygp.kernels.quasisep, exp, vector)
        return -tinygp.GaussianProcess(
            kernel, times, diag=variances, mean=mean, assume_sorted=True
        ).log_probability(y)

    return loss


def with_gradient(loss, start, *data):
    compiled = jax().jit(jax().value_and_grad(loss))
    data = [jax().numpy.asarray(array) for array in data]
    compiled(start, *data)
    return lambda vector: tuple(np.asarray(part) for part in compiled(vector, *data))


def peer_fits(celerite_model, tinygp_model, times, y, start, repeats):
    """For each peer, the seconds that L-BFGS takes and the log evidence that it reaches."""

    def fit(loss, has_gradient):
        result, seconds = timed(lambda: minimize(loss, start, jac=has_gradient, method="L-BFGS-B"), repeats)
        return seconds, -float(result.fun)

    routes = [
        fit(celerite_evidence(celerite_model, times, y, False), False),
        fit(with_gradient(celerite_evidence(celerite_model, times, y, True), start), True),
    ]
    return min(routes), fit(with_gradient(tinygp_evidence(tinygp_model, times, y), start, times, y), True)


def celerite_matern(terms, exp, vector):
    return terms.Matern32Term(sigma=exp(vector[0]), rho=exp(vector[1]), eps=1e-5), exp(2 * vector[2]), 0.0


def tinygp_matern(kernels, exp, vector):
    return kernels.Matern32(sigma=exp(vector[0]), scale=exp(vector[1])), exp(2 * vector[2]), 0.0


def row(work, ours, celerite, tinygp, target, check):
    ratio = min(celerite, tinygp or np.inf) / ours
    return work, ours, celerite, tinygp or "", ratio, target, ratio >= target, check


def evidence(data):
    times, y = series(10**6)
    gp, vector = og.GP(og.Matern(1.5, SD, LENGTH), og.Noise(NOISE), mean=0.0), np.log([SD, LENGTH, NOISE])
    found, ours = timed(lambda: gp.fit(times, y).log_evidence, 15)
    loss = celerite_evidence(celerite_matern, times, y, False)
    _, celerite = timed(lambda: loss(vector), 15)
    compiled = jax().jit(tinygp_evidence(tinygp_matern, times, y))
    placed = [jax().numpy.asarray(array) for array in (times, y)]
    theirs, tinygp = timed(lambda: -float(compiled(vector, *placed)), 15)
    return row("evidence, 1e6 times", ours, celerite, tinygp, 2, f"differs from tinygp's by {found - theirs:.0e}")


def fit(data):
    times, y = series(10**6)
    post, ours = timed(lambda: og.GP(og.Matern(1.5), mean=0.0).fit(times, y), 3)
    start = np.log([y.std(), 5 * LENGTH, y.std() / 2])  # the peers are told the length to within a factor of five
    celerite, tinygp = peer_fits(celerite_matern, tinygp_matern, times, y, start, 1)
    check = f"log evidence {post.log_evidence:.2f}, {celerite[1]:.2f}, {tinygp[1]:.2f}"
    return row("fit, 1e6 times", ours, celerite[0], tinygp[0], 10, check)


def kepler(data):
    """Two oscillators and extra noise on top of the error bars. Everyone starts from the same periods."""
    table = read_table(data, "kepler_kic1430163_q7")
    times, flux = table["time_bkjd"].to_numpy(), table["flux"].to_numpy()
    y, bars = 1e6 * (flux / flux.mean() - 1), 1e6 * table["flux_err"].to_numpy() / flux.mean()
    start = np.array([y.std(), 4.0, 2.0, y.std() / 2, 0.5, 1.0, bars.mean()])

    def celerite_model(terms, exp, vector):
        first, second = (terms.SHOTerm(sigma=v[0], rho=v[1], Q=v[2]) for v in exp(vector[:6]).reshape(2, 3))
        return first + second, bars**2 + exp(2 * vector[6]), 0.0

    def tinygp_model(kernels, exp, vector):
        first, second = (kernels.SHO(2 * np.pi / v[1], v[2], v[0]) for v in exp(vector[:6]).reshape(2, 3))
        return first + second, bars**2 + exp(2 * vector[6]), 0.0

    hints = [og.Learn(value) for value in start]
    gp = og.GP(og.Oscillator(*hints[:3]) + og.Oscillator(*hints[3:6]), og.Noise(hints[6]), mean=0.0)
    post, ours = timed(lambda: gp.fit(times, y, y_sd=bars), 5)
    celerite, tinygp = peer_fits(celerite_model, tinygp_model, times, y, np.log(start), 3)
    check = f"log evidence {post.log_evidence:.2f}, {celerite[1]:.2f}, {tinygp[1]:.2f}"
    return row("fit, Kepler curve", ours, celerite[0], tinygp[0], 3, check)


def variance(data):
    """From the data to the variances, with nothing worked out beforehand."""
    import celerite2

    times, y = series(10**5)
    new = np.sort(np.random.default_rng(1).uniform(0, times[-1], 1000))
    gp = og.GP(og.Matern(1.5, SD, LENGTH), og.Noise(NOISE), mean=0.0)
    found, ours = timed(lambda: gp.fit(times, y).predict(new, noise=False).sd ** 2, 5)
    kernel = celerite_matern(celerite2.terms, np.exp, np.log([SD, LENGTH, NOISE]))[0]
    theirs, celerite = timed(
        lambda: celerite2.GaussianProcess(kernel, times, yerr=NOISE).predict(y, new, return_var=True)[1]
    )
    check = f"differ by {np.abs(found / theirs - 1).max():.0e}"
    return row("variance at 1,000 times from 1e5", ours, celerite, None, 100, check)


def _fit_and_predict(count):
    times, y = series(count)
    new = np.linspace(0, times[-1], 10**6)
    return timed(lambda: og.GP(og.Matern(1.5)).fit(times, y).predict(new).sd.mean())[1]


def memory(data):
    seconds, gigabytes = peak_memory(_fit_and_predict, 10**7)
    return "1e7 times, fit and 1e6 predictions", seconds, "", "", "", "3 GB", gigabytes < 3, f"{gigabytes:.2f} GB"


def seasons(data):
    """A large state: a trend, a daily cycle that drifts, and a yearly one."""
    table = read_table(data, "beijing_temp_hourly")
    days, y = np.arange(len(table)) / 24, table.iloc[:, -1].to_numpy(float)
    kernel = og.Matern(1.5) + og.Periodic(period=1.0) * og.Matern(1.5) + og.Periodic(period=365.2425)
    og.GP(kernel).fit(days[:2000], y[:2000])
    post, seconds = timed(lambda: og.GP(kernel).fit(days, y))
    return (
        "trend and two seasons, 43,824 hours",
        seconds,
        "",
        "",
        "",
        "",
        "",
        f"log evidence {post.log_evidence:.1f}",
    )


CASES = {case.__name__: case for case in (memory, evidence, fit, kepler, variance, seasons)}

if __name__ == "__main__":
    given = options(__doc__, CASES).parse_args()
    header = ["work", "ogive, s", "celerite2, s", "tinygp, s", "times faster", "target", "", "check"]
    print_table(header, [CASES[name](given.data) for name in given.only])
