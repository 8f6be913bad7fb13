# How likely is a 6-sigma event, if only the mean and the variance are known?
# Chebyshev's inequality gives 1/36: 14 million times the normal value.
name: six-sigma
unknowns:
  x: {range: [-100, 100]}
prior:
  x: normal(0, 1)           # only for the reference value
constraints:
  mean: E[x] = 0
  variance: E[x^2] = 1
quantities:
  tail: P[abs(x) >= 6]
