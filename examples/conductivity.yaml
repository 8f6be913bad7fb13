# A heated plate has an insert of another material, and five thermometers. The heat equation is
# solved by a separate program, which can be a command or a UM-Bridge server:
#   bipctl run examples/conductivity.yaml --model 'heat=go run ./examples/conductivity'
# The data are synthetic, from the conductivities 2 and 0.7.
name: conductivity
unknowns:
  plate: {range: [1, 4]}      # W/(m K)
  insert: {range: [0.2, 4]}
data:
  rise: [2.13, 3.98, 3.92, 2.75, 2.70]   # K
models:
  heat: {external: heat, version: "1"}
likelihood: rise ~ normal(heat(plate, insert), 0.05)
prior:
  plate: lognormal(log(2), 0.2)
  insert: lognormal(0, 0.5)
constraints:
  doubt: contamination(0.1)
quantities:
  conductivity: E[insert]
analyses: [fit, posterior, bounds]
