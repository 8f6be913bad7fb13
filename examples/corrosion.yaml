# How fast is a pipe's wall corroding, and what should be found out next?
# The data and the constraints are synthetic.
name: corrosion
unknowns:
  rate: {range: [0, 1]}       # mm a year
data: {survey: 0.25}
likelihood: survey ~ normal(rate, 0.2)
prior:
  rate: beta(2, 11)           # predicts what a new survey may show
constraints:
  fleet: 0.14 <= E[rate] <= 0.16    # the mean rate of like pipes
  fast: P[rate >= 0.5] <= 0.05
  extreme: P[rate >= 0.8] <= 0.1
quantities:
  mean: E[rate]
analyses:
  bounds:
  binding:
  next_experiment:
    candidates:
      scatter: E[rate^2]            # measure the scatter of the fleet
      records: P[rate >= 0.25]      # count the fleet's pipes that passed 0.25
      resurvey: normal(rate, 0.2)   # survey this pipe again
