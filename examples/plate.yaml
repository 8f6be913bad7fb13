# hypervelocity.yaml, with the area of the hole left to a separate program:
#   bipctl run examples/plate.yaml --model 'plate=go run ./examples/plate'
name: plate
unknowns:
  thickness: {range: [1.524, 2.667]}   # mm
  obliquity: {range: [0, 30]}          # degrees
  speed: {range: [2.1, 2.8]}           # km/s
models:
  impact: {external: plate, version: "1"}
define:
  area: impact(thickness, obliquity, speed)
constraints:
  separate: independent(thickness, obliquity, speed)
  mean_area: 5.5 <= E[area] <= 7.5     # mm²
quantities:
  no_hole: P[area <= 0]
