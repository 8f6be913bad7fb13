# A starter study. Run it with `bipctl run study.yaml`, and then make it your own.

# What you want to learn. Each may have a range, a start, and a size if it is a vector.
unknowns:
  theta: {range: [-10, 10]}

# Numbers, lists or files. `data: table.csv` makes each column of a table a name.
data:
  y: [1.2, 1.9, 0.7, 1.6]

# How the data arise from the unknowns.
likelihood: y ~ normal(theta, 1)

# The one prior that you would usually pick.
prior:
  theta: normal(0, 1)

# What you really know about the prior. The bounds range over every prior that meets these.
constraints:
  centred: E[theta] = 0
  spread: E[theta^2] <= 1
  sensible: plausible(0.5)        # and explains the data at least half as well as the best

# What to report, under the posterior.
quantities:
  mean: E[theta]
  positive: P[theta > 0]

# The others are binding, next_experiment, stability and risk.
analyses: [fit, posterior, bounds]
