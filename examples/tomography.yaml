# Six views of a disc, all within 100 degrees. Which view should come next, if the
# density of the void is to depend as little as possible on the prior? The data are synthetic.
name: tomography
unknowns:
  u: {size: [32, 32]}
  delta: {range: [1, 1000]}
models:
  scan: {radon: {angles: [0, 20, 40, 60, 80, 100], detectors: 32}}
  at10: {radon: {angles: [10], detectors: 32}}
  at90: {radon: {angles: [90], detectors: 32}}
  at140: {radon: {angles: [140], detectors: 32}}
data:
  y: data/sinogram.csv
likelihood: y ~ normal(scan(u), 0.2)
prior:
  u: gmrf(delta)
  delta: lognormal(log(10), 1)
constraints:
  typical: E[log10(delta)] = 1
  spread: E[(log10(delta) - 1)^2] <= 0.1
quantities:
  void: E[mean(u[20:23, 17:23])]
analyses:
  posterior:
  next_experiment:
    candidates:
      angle_10: normal(at10(u), 0.2)
      angle_90: normal(at90(u), 0.2)
      angle_140: normal(at140(u), 0.2)
