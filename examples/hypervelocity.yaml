# A steel ball is fired at a steel plate. How likely can it be that no hole is made,
# if all that is known is the inputs' ranges, their independence, and the mean area?
# Owhadi, Scovel, Sullivan, McKerns and Ortiz (2013) find 37.9%.
name: hypervelocity
unknowns:
  thickness: {range: [1.524, 2.667]}   # mm
  obliquity: {range: [0, 30]}          # degrees
  speed: {range: [2.1, 2.8]}           # km/s
define:
  c: cos(obliquity*pi/180)
  limit: 0.5794*(thickness/c^0.4482)^1.4004     # the least speed that makes a hole
  area: 10.3963*(thickness/1.778)^0.4757 * c^1.0275 * max(0, tanh(speed/limit - 1))^0.4682
constraints:
  separate: independent(thickness, obliquity, speed)
  mean_area: 5.5 <= E[area] <= 7.5     # mm²
quantities:
  no_hole: P[area <= 0]
