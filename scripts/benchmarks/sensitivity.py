"""Stability and risk, in closed form and by simulation."""
import numpy as np

from .case import Case, Job, Peers, agree
from .posterior import PRECISION, decay, dense, saturating


def asking(job, analysis, given=None, **options):
    return Job(job.study | {"analyses": {analysis: options}}, job.given | (given or {}))


def exact_stability(n):
    other = 1.05 * PRECISION
    return asking(dense(n), "stability", {"other": other}, against={"smoother": {"prior.u": f"gmrf({other})"}})


def sampled_stability(draws):
    return asking(saturating("nuts"), "stability", draws=draws, against={"wider": {"prior.u": "normal(0, 1.2)"}})


def fitted_risk(replicates):
    t = np.linspace(0, 3, 40)
    return Job({"unknowns": dict.fromkeys("ak", {"start": 1}), "data": {"t": t, "y": 0 * t}, "likelihood": "y ~ normal(a*exp(-k*t), 0.1)",
                "analyses": {"risk": {"truth": {"a": 2, "k": 1}, "replicates": replicates}}}, {"sd": 0.1, "count": replicates})


def same_stability(result, answer):
    agree([result["stability"]["hellinger"]["smoother"], result["stability"]["lipschitz"]], answer, 1e-5)


def same_risk(result, answer):
    agree([result["risk"][estimator]["mse"] for estimator in ("least_squares", "posterior_mean")], answer, 1e-5)


def like_risk(result, answer):
    found = result["risk"]["least_squares"]
    agree([found["mse"]], answer, 7 * found["error"] / found["mse"])


CASES = {
    "stability-exact": Case("`stability`, exact", exact_stability, "unknowns", 20, 100, Peers(["gaussian.stability"], same_stability), time=3, memory=2),
    "stability-sampled": Case("`stability`, 8 unknowns, sampled", sampled_stability, "draws", 1000, 4000),
    "risk-exact": Case("`risk`, exact", lambda n: asking(dense(n, 2 * n), "risk"), "unknowns", 20, 100, Peers(["gaussian.risk"], same_risk, 1), time=3, memory=2),
    "risk-fits": Case("`risk` of a curve fit", fitted_risk, "replicates", 100, 1000, Peers(["nonlinear.replicates"], like_risk), memory=0),
    "risk-posteriors": Case("`risk` of all three estimators", lambda n: asking(decay(20, "ak"), "risk", replicates=n), "replicates", 5, 20, memory=0),
}
