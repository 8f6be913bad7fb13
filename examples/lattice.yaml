# The lattice parameter of a body-centred cubic metal, from its pair distribution
# function. The data are synthetic, with a = 2.866 Å.
name: lattice
unknowns:
  a: {range: [2.6, 3.1], start: 2.8}      # Å
  width: {range: [0.02, 0.3], start: 0.15}
  scale: {range: [0, 2], start: 1}
data: data/pairs.csv
define:
  # Each shell of neighbours gives a peak.
  peaks: >-
    8*exp(-((r - a*sqrt(3)/2)/width)^2/2)
    + 6*exp(-((r - a)/width)^2/2)
    + 12*exp(-((r - a*sqrt(2))/width)^2/2)
    + 24*exp(-((r - a*sqrt(11)/2)/width)^2/2)
    + 8*exp(-((r - a*sqrt(3))/width)^2/2)
    + 6*exp(-((r - 2*a)/width)^2/2)
    + 24*exp(-((r - a*sqrt(19)/2)/width)^2/2)
    + 24*exp(-((r - a*sqrt(5))/width)^2/2)
  density: 2/a^3
likelihood: G ~ normal(scale*(peaks/(r*width*sqrt(2*pi)) - 4*pi*r*density))
