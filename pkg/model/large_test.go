package model_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bip/bip/pkg/model"
)

// The expected values in this file are from mpmath, at 80 digits.

func TestLargeCountsAndFarTailsKeepTheirDigits(t *testing.T) {
	for _, c := range []struct {
		law                  string
		y, a, b, want, slope float64
	}{
		{"student(a, 0, b)", 1.5, 1001, 2, -1.8937873611411784, 4.5114684106269927e-07},
		{"student(a, 0, b)", 1.5, 1000000000000.0, 2, -1.8933357137650701, 4.5214843749990115e-25},
		{"student(a, 0, b)", 1.5, 1e+18, 2, -1.893335713764618, 4.521484374999899e-37},
		{"beta(a, b)", 0.3000001, 300000000000000.0, 700000000000000.0, -6.678747434268876, 3.3333327891703457e-07},
		{"beta(a, b)", 1e-12, 2, 1000000000000.0, 26.631021115930047, -0.4227843350969672},
		{"gamma(a, b)", 2.0, 1e+17, 5e+16, 17.95988757668477, 4.9999999999999996e-18},
		{"poisson(a*b)", 1000000000000000.0, 1000000030000000.0, 1, -18.638326721660015, -2.999999910000003e-08},
		{"poisson(exp(a+b))", 1000000000000.0, 27.631021, 0, -14.74116880499644, 115928.54099032635},
		{"censored(normal(a, b), 1)", -30.0, 0, 1, 0.0, 0.0},
		{"censored(normal(a, b), 1)", 35.0, 0, 1, -616.9751012619225, 35.028524970596685},
		{"censored(normal(a, b), 1)", 299.0, 0, 1, -44707.11939329184, 299.0033444067898},
		{"censored(normal(a, b), 1)", 301.0, 0, 1, -45307.12605983506, 301.003322185802},
		{"censored(normal(a, b), 1)", 100000.0, 0, 1, -5000000012.431864, 100000.00000999999},
		{"censored(normal(a, b), 1)", 1000000000.0, 0, 1, -5e+17, 1000000000.0},
		{"binomial(1e+12, a*b)", 250000000000.0, 0.250001, 1, -16.564122800183295, -5333319.111034786},
		{"binomial(1e+15, a*b)", 1000000000000000.0, 0.9999999999999716, 1, -28.421709430404412, 1000000000000028.4},
		{"binomial(1e+15, logistic(a+b))", 500000000000000.0, 3.162277660168379e-08, 0, -17.62017955010007, -7905694.150420947},
		{"binomial(1e+15, logistic(a+b))", 999999999999997.0, 34.538776394910684, 0, -2.7917594692280554, -1.9999999999999996},
	} {
		for _, rows := range []int{1, 300} {
			j := joint(t, fmt.Sprintf("unknowns: {a: {}, b: {range: [0, inf]}}\ndata: {y: %s}\nlikelihood: y ~ %s", list(slices.Repeat([]float64{c.y}, rows)), c.law))
			n, grad := float64(rows), make([]float64, 2)
			for _, v := range []*model.Evaluator{j.Evaluator(), j.Condensed().Evaluator()} {
				got := v.LogLikelihood([]float64{c.a, c.b}, grad) / n
				if !(math.Abs(got-c.want) <= 1e-7+1e-12*math.Abs(c.want) && math.Abs(grad[0]/n-c.slope) <= 1e-6*math.Abs(c.slope)+1e-7/(1+c.a)) {
					t.Errorf("%d of %v: got %v with slope %v", rows, c, got, grad[0]/n)
				}
			}
		}
	}
}

func TestAPriorMayBeCutFarOutInItsTail(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		law, within    string
		a, b, at, want float64
	}{
		{"exponential(a*b)", "[10, inf]", 100, 1, 10.01, 3.6051701859881127},
		{"laplace(a, b)", "[0, inf]", -20, 0.01, 0.01, 3.6051701859880914},
		{"normal(a, b)", "[0, inf]", -20, 0.01, 0.0001, -7.793977104469983},
		{"gamma(a, b)", "[10, inf]", 2.5, 100, 10.01, 3.6051698118614754},
		{"gamma(a, b)", "[0, 1]", 500.5, 2, 0.99, 1.211468862521475},
		{"gamma(a, b)", "[1, 2]", 3, 2, 1.5, 0.021453329488174588},
		{"beta(a, b)", "[0, 0.1]", 500.5, 2.5, 0.099, 3.499383356512225},
		{"beta(a, b)", "[0.9, 1]", 2.5, 500.5, 0.91, -44.09314244289426},
		{"beta(a, b)", "[0.2, 0.5]", 30, 70, 0.3, 2.1705982380611757},
		{"student(a, 0, b)", "[100, inf]", 1000, 1, 100.1, 1.2977467860756173},
		{"student(a, 0, b)", "[0, inf]", 3, 1, 1, -0.8831058139671263},
		{"weibull(a, b)", "[40, inf]", 2, 1, 40.01, 3.582176603429248},
		{"weibull(a, b)", "[0, 1]", 200, 100, 0.99, 3.298300531701248},
		{"poisson(a*b)", "[1, 5], integer: true", 2000, 1, 5, -0.002501875206062253},
		{"poisson(a*b)", "[300, inf], integer: true", 1, 1, 301, -5.710438018051414},
		{"normal(a, b)", "[1, 9], integer: true", 3.5, 0.01, 3, -0.6931471805599453},
		{"gamma(a, b)", "[0, inf]", 1000000000000.0, 500000000000.0, 2.000001, 12.078424385831404},
		{"beta(a, b)", "[0, 1]", 300000000000.0, 700000000000.0, 0.3, 13.676895898891622},
	} {
		v := joint(t, fmt.Sprintf("unknowns: {a: {}, b: {}, u: {range: %s}}\nprior: {u: %q}", c.within, c.law)).Evaluator()
		x := []float64{c.a, c.b, c.at}
		if got := v.LogPrior(x, nil); !(math.Abs(got-c.want) <= 1e-8) {
			t.Errorf("%v: got %v", c, got)
		}
		// Each of these priors puts nearly all of its mass near the point.
		if err := v.DrawBlock(rng, 2, x); err != nil || !(v.LogPrior(x, nil) > c.want-15) {
			t.Errorf("%v: drew %v, %v", c, x[2], err)
		}
	}
}
