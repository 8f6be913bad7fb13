package main

import (
	"fmt"
	"math"
)

// fieldSize is that of the field u, whose prior is gmrf(exp(x/2)) and which is seen with unit noise.
const fieldSize = 3

// drawField sets the likelihood and the quantity from the closed forms that hold along the
// eigenvectors of the field's precision, which are sines.
func (t *trial) drawField() {
	y := [fieldSize]float64{quarter(t.Rand), quarter(t.Rand), quarter(t.Rand)}
	element, level := t.IntN(fieldSize), quarter(t.Rand)/2
	given := func(p point) (logEvidence, mean, variance float64) {
		for k := range fieldSize {
			angle := float64(k+1) * math.Pi / (fieldSize + 1)
			vector := func(j int) float64 { return math.Sin(float64(j+1)*angle) * math.Sqrt(2.0/(fieldSize+1)) }
			var datum float64
			for j := range y {
				datum += vector(j) * y[j]
			}
			precision := math.Exp(p[0]/2) * (2 - 2*math.Cos(angle))
			logEvidence += logNormal(datum, 0, math.Sqrt(1+1/precision))
			mean += vector(element) * datum / (1 + precision)
			variance += vector(element) * vector(element) / (1 + precision)
		}
		return logEvidence, mean, variance
	}
	text := fmt.Sprintf("data: {y: [%v, %v, %v]}\nlikelihood: y ~ normal(u, 1)\n", y[0], y[1], y[2])
	t.logLikelihood = number(text, func(p point) float64 { log, _, _ := given(p); return log })
	if t.IntN(4) == 0 { // the quantity stays one of x
		return
	}
	t.kind, t.quantity = mean, number(fmt.Sprintf("u[%d]", element), func(p point) float64 { _, mean, _ := given(p); return mean })
	if t.IntN(2) == 0 {
		t.quantity = function{text: fmt.Sprintf("u[%d] > %v", element, level), isEvent: true, at: func(p point) float64 {
			_, mean, variance := given(p)
			return math.Erfc((level-mean)/math.Sqrt(2*variance)) / 2
		}}
	}
}
