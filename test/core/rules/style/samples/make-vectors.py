"""Writes vectors.json: python make-vectors.py > vectors.json, with SciPy and statsmodels installed."""
import json

import numpy as np
import scipy
import statsmodels
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_paired

rng = np.random.default_rng(6)


def paired(name, baseline, candidate, floor):
    test = stats.ttest_rel(candidate, baseline)
    band = max(0.2 * np.mean(baseline), floor)
    return {
        "name": name,
        "baseline": baseline.tolist(),
        "candidate": candidate.tolist(),
        "floor": floor,
        "band": band,
        "p": test.pvalue,
        "interval_90": list(test.confidence_interval(0.90)),
        "tost_p": ttost_paired(candidate, baseline, -band, band)[0],
    }


def words(n, ratio):
    level = rng.lognormal(5, 0.6, n)
    return [np.round(level * r * rng.lognormal(0, 0.3, n)) for r in (1, ratio)]


cases = [paired(f"words, {n} prompts, ratio {r}", *words(n, r), 0) for n in (2, 3, 6, 12, 48) for r in (1, 0.6)]
cases += [
    paired("words, 200 prompts, ratio 0.9", *words(200, 0.9), 0),
    paired("sparse hedges", rng.poisson(0.2, 48), rng.poisson(0.1, 48), 1),
    paired("frequent hedges", rng.poisson(4, 48), rng.poisson(1, 48), 1),
    paired("one reply differs", np.zeros(48), np.eye(48)[0], 1),
    paired("sentence lengths", rng.normal(17, 3, 48).round(2), rng.normal(14, 3, 48).round(2), 0),
]
families = [[0.01, 0.04, 0.03, 0.005], [0.0125, 0.0125, 0.5, 1], [0.3], rng.uniform(0, 0.2, 7).tolist()]
turns = np.arange(1, 7)
differences = np.round(rng.normal(-80 + 9 * turns, 20, (6, 6)))
sizes = 200 + differences / 2  # The baseline always writes 200 words.
scaled = differences * sizes.mean(axis=1, keepdims=True) / sizes
lines = [stats.linregress(turns, row) for row in scaled]
change = stats.ttest_1samp([5 * line.slope for line in lines], 0)

print(json.dumps({
    "made_with": f"SciPy {scipy.__version__}, statsmodels {statsmodels.__version__}",
    "paired": cases,
    "holm": [{"p": p, "adjusted": multipletests(p, method="holm")[1].tolist()} for p in families],
    "drift": {
        "differences": differences.tolist(),
        "opening": np.mean([line.intercept + line.slope for line in lines]),
        "interval_90": list(change.confidence_interval(0.90)),
        "p": change.pvalue,
    },
}))
