# An out-of-focus picture of a disc with an inclusion and a void. The data are synthetic.
name: image
unknowns:
  u: {size: [48, 48]}
models:
  G: {convolution: data/psf.csv}
data:
  y: data/photo.csv
likelihood: y ~ normal(G(u), 0.02)
prior:
  u: gmrf(60)
quantities:
  inclusion: E[mean(u[15:21, 14:20])]     # truly 1
  hollow: P[mean(u[30:33, 26:34]) < 0.1]  # truly 0, in a disc of 0.5
