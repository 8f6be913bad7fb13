# A trial reports a hazard ratio of 0.70. Should every sceptic be convinced?
# A sceptic expects no effect, favours neither direction, and doubts a large one.
# The trial is synthetic.
name: sceptical-trial
unknowns:
  effect: {range: [-2, 2]}    # log hazard ratio; below 0 is a benefit
data: {estimate: -0.357, events: 300}
likelihood: estimate ~ normal(effect, 2/sqrt(events))
prior:
  effect: normal(0, 0.2)      # one sceptic, for the reference value
constraints:
  even: symmetric(effect, 0)
  peaked: unimodal(effect, 0)
  doubtful: P[effect <= log(0.7)] <= 0.05
  open: P[effect <= log(0.9)] >= 0.2
quantities:
  worthwhile: P[effect <= log(0.9)]
analyses: [bounds, binding]
