# A blurred, noisy signal: from a regularised fit, to a posterior, to the band over
# every prior on its smoothness that fits what is known. The data are synthetic.
name: deblur
unknowns:
  u: {size: 100}
  delta: {range: [1, 10000]}      # the precision of a step from one cell to the next
models:
  G: {convolution: data/kernel.csv}
data:
  y: data/blurred.csv
likelihood: y ~ normal(G(u), 0.02)
prior:
  u: gmrf(delta)
  delta: lognormal(log(100), 1)
constraints:
  typical: E[log10(delta)] = 2
  spread: E[(log10(delta) - 2)^2] <= 0.25
quantities:
  signal: E[u]                    # a vector, so its bounds are a band
  plateau: E[mean(u[65:79])]
  overshoot: P[u[65] > 0.9]
analyses:
  fit: {method: tikhonov, order: 1, alpha: discrepancy}
  posterior:
  bounds:
