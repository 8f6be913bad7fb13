# Does a filling line run heavy? An ordinary normal analysis says yes.
# Would it still, if a tenth of the prior were anything at all?
# The data are synthetic.
name: contamination
unknowns:
  bias: {range: [-10, 10]}    # grams over the label's weight
data:
  excess: [2.1, 0.4, 1.9, -0.8, 3.0, 1.2, 0.7, 2.6, -0.1, 1.5]
  eps: 0.1
likelihood: excess ~ normal(bias, 1.5)
prior:
  bias: normal(0, 1)
constraints:
  doubt: contamination(eps)
quantities:
  mean: E[bias]
  heavy: P[bias > 0]
analyses: [bounds, binding]
