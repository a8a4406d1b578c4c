"""The duration families as options of `model/duration`."""

from hmmx.modeling import durations

DURATIONS: dict[str, type] = {
    "empirical": durations.EmpiricalDuration,
    "gaussian": durations.GaussianDuration,
    "negative_binomial": durations.NegativeBinomialDuration,
    "poisson": durations.PoissonDuration,
    "sigmoid": durations.SigmoidDuration,
    "uniform": durations.UniformDuration,
}
