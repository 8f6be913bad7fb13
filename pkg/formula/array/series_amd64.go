package array

import "math"

// This file is read by the assembly alone, which takes each number in all lanes.

// Polynomials, from the lowest power up. Each leaves its function an error of 1e-16 or less.
//
//nolint:unused
var (
	// (exp(r) - 1 - r)/r² up to |r| = log(2)/2, interpolated at Chebyshev's points.
	expSeries = spread([10]float64{
		0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062, 0.0013888888917213717,
		0.00019841269863053618, 2.4801521295954376e-05, 2.7557268459997064e-06, 2.7620088445409746e-07, 2.510038549551032e-08,
	})
	// (log((1+s)/(1-s))/s - 2)/s² in s², up to s = 1/3, likewise.
	logSeries = spread([10]float64{
		0.6666666666666666, 0.40000000000014585, 0.2857142856710876, 0.22222222717427864, 0.18181789436132859,
		0.15385570064958623, 0.13314144209654935, 0.12001072809590713, 0.08800738486144674, 0.1616404561194353,
	})
	// (atan(r)/r - 1)/r² in r², up to r = tan(π/8), likewise.
	atanSeries = spread([10]float64{
		-0.3333333333333325, 0.19999999999898324, -0.1428571426608229, 0.11111109635603796, -0.09090852527088297,
		0.07691054614825647, -0.06649607953399717, 0.057362969593526145, -0.04483218628995374, 0.022748939747779046,
	})
	// erf(x)/x in x², up to x² = 1/2, likewise.
	erfSeries = spread([10]float64{
		1.1283791670955126, -0.37612638903182855, 0.11283791670895803, -0.026866170629913998, 0.005223977426985298,
		-0.0008548312133862098, 0.0001205465124082153, -1.4906250578086517e-05, 1.6125756652237547e-06, -1.3071203371526935e-07,
	})
	// (1 + 2x)·exp(x²)·erfc(x) in (x - 4)/(x + 4), for all x from 0, likewise. It takes three tables.
	tailSeries0 = spread([10]float64{
		1.2329951186255526, -0.1396211168405625, 0.015379652102610162, 0.0680970542546862, -0.10103906603585294,
		0.09373283499865172, -0.06633036582050367, 0.0371675155318432, -0.01619773397992426, 0.005031970032548695,
	})
	tailSeries10 = spread([10]float64{
		-0.0007577737141838885, -0.00019925700412184815, 0.0001506231178516207, -2.439811794207995e-05, -1.1225140354449658e-05,
		5.707239573693257e-06, 2.980596055322769e-07, -8.218020654813044e-07, 7.111912428010423e-08, 1.0683442926744586e-07,
	})
	tailSeries20 = spread([10]float64{
		-1.6357383982124768e-08, -1.2544825403855518e-08, 1.5712153638319064e-09, 9.655408225482863e-10,
	})
	// (sin(r)/r - 1)/r² in r², by Taylor.
	sinSeries = series(func(k int) float64 { return math.Pow(-1, float64(k+1)) / math.Gamma(float64(2*k+4)) })
	// Stirling's series for log Γ(z) and its derivative, in 1/z², from z = 8 on.
	lgammaSeries  = series(func(k int) float64 { return bernoulli[k] / float64((2*k+2)*(2*k+1)) })
	digammaSeries = series(func(k int) float64 { return bernoulli[k] / float64(2*k+2) })
	bernoulli     = [10]float64{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6, -3617.0 / 510, 43867.0 / 798, -174611.0 / 330}
)

//nolint:unused
func series(coefficient func(k int) float64) [10][wideLanes]float64 {
	var c [10]float64
	for k := range c {
		c[k] = coefficient(k)
	}
	return spread(c)
}

//nolint:unused
func spread(coefficients [10]float64) (table [10][wideLanes]float64) {
	for i, c := range coefficients {
		table[i] = [wideLanes]float64{c, c, c, c, c, c, c, c}
	}
	return table
}
