# Three microphones, nearly in a line, measure their distances to a source. They can
# hardly tell which side it is on, so the posterior has two modes. The data are synthetic.
name: two-modes
unknowns:
  east: {range: [-10, 10]}      # m
  north: {range: [-10, 10]}
data:
  mic_east: [-3, 0, 3]
  mic_north: [0, 0.06, 0]
  distance: [5.7, 4.08, 4.45]
likelihood: distance ~ normal(sqrt((east - mic_east)^2 + (north - mic_north)^2), 0.1)
prior:
  east: normal(0, 5)
  north: normal(0, 5)
quantities:
  northern: P[north > 0]
