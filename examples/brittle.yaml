# A precise reading of 0.8, and a prior known only by two moments. The bounds all but
# ignore the reading, because some admissible priors put no weight near it.
# The data are synthetic.
name: brittle
unknowns:
  x: {range: [-5, 5]}
data: {reading: 0.8}
likelihood: reading ~ normal(x, 0.05)
prior:
  x: normal(0, 1)             # only for the reference value
constraints:
  centred: E[x] = 0
  spread: E[x^2] = 1
quantities:
  mean: E[x]
