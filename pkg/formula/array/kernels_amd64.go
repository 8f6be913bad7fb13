package array

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/bip/bip/pkg/formula"
)

var accelerated = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// assembly holds the kernels for AVX2 and FMA. Its functions are good to 3 ulps.
var assembly = map[operation]kernel{
	{op: opAdd}:                             widened(addAVX, addWide),
	{op: opSub}:                             widened(subAVX, subWide),
	{op: opMul}:                             widened(mulAVX, mulWide),
	{op: opSquare}:                          widened(mulAVX, mulWide),
	{op: opTimes}:                           widened(timesAVX, timesWide),
	{op: opDiv}:                             widened(divAVX, divWide),
	{op: opAbs}:                             absAVX,
	{op: opSign}:                            signAVX,
	{op: opExp}:                             widened(expAVX, expWide),
	{op: opLog}:                             widened(logAVX, logWide),
	{op: opMin}:                             minAVX,
	{op: opMax}:                             maxAVX,
	{op: opAnd}:                             widened(timesAVX, timesWide),
	{op: opCompare, relation: formula.Less}: belowAVX,
	{op: opCompare, relation: formula.LessOrEqual}:    atMostAVX,
	{op: opCompare, relation: formula.Equal}:          equalAVX,
	{op: opCompare, relation: formula.NotEqual}:       differentAVX,
	{op: opCompare, relation: formula.GreaterOrEqual}: atLeastAVX,
	{op: opCompare, relation: formula.Greater}:        aboveAVX,
	{op: opUnary, fn: formula.Sqrt}:                   sqrtAVX,
	{op: opUnary, fn: formula.Log1p}:                  widened(log1pAVX, log1pWide),
	{op: opUnary, fn: formula.Log10}:                  log10AVX,
	{op: opUnary, fn: formula.Deviance}:               devianceAVX,
	{op: opDecay}:                                     widened(decayAVX, decayWide),
	{op: opLogistic}:                                  widened(logisticAVX, logisticWide),
	{op: opSoftplus}:                                  widened(softplusAVX, softplusWide),
	{op: opUnary, fn: formula.Tanh}:                   widened(tanhAVX, tanhWide),
	{op: opUnary, fn: formula.Sin}:                    sinAVX,
	{op: opUnary, fn: formula.Cos}:                    cosAVX,
}

// wideLanes is the number of elements in a register of AVX-512.
const wideLanes = 8

// widened returns a kernel that uses AVX-512 where it can. The two give the same bits.
func widened(narrow, wide kernel) kernel {
	if !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512DQ {
		return narrow
	}
	return func(dst, a, b []float64) bool {
		if len(dst) < 2*wideLanes {
			return narrow(dst, a, b)
		}
		return wide(dst, a, b)
	}
}

func addAVX(dst, a, b []float64) bool
func subAVX(dst, a, b []float64) bool
func mulAVX(dst, a, b []float64) bool
func timesAVX(dst, a, b []float64) bool
func divAVX(dst, a, b []float64) bool
func absAVX(dst, a, b []float64) bool
func signAVX(dst, a, b []float64) bool
func expAVX(dst, a, b []float64) bool
func logAVX(dst, a, b []float64) bool
func minAVX(dst, a, b []float64) bool
func maxAVX(dst, a, b []float64) bool
func belowAVX(dst, a, b []float64) bool
func atMostAVX(dst, a, b []float64) bool
func equalAVX(dst, a, b []float64) bool
func differentAVX(dst, a, b []float64) bool
func atLeastAVX(dst, a, b []float64) bool
func aboveAVX(dst, a, b []float64) bool
func sqrtAVX(dst, a, b []float64) bool
func log1pAVX(dst, a, b []float64) bool
func log10AVX(dst, a, b []float64) bool
func devianceAVX(dst, a, b []float64) bool
func decayAVX(dst, a, b []float64) bool
func logisticAVX(dst, a, b []float64) bool
func softplusAVX(dst, a, b []float64) bool
func tanhAVX(dst, a, b []float64) bool
func sinAVX(dst, a, b []float64) bool
func cosAVX(dst, a, b []float64) bool

func addWide(dst, a, b []float64) bool
func subWide(dst, a, b []float64) bool
func mulWide(dst, a, b []float64) bool
func timesWide(dst, a, b []float64) bool
func divWide(dst, a, b []float64) bool
func expWide(dst, a, b []float64) bool
func logWide(dst, a, b []float64) bool
func log1pWide(dst, a, b []float64) bool
func decayWide(dst, a, b []float64) bool
func tanhWide(dst, a, b []float64) bool
func logisticWide(dst, a, b []float64) bool
func softplusWide(dst, a, b []float64) bool

func whereAVX(dst, a, b, test []float64)

// prefetch asks the processor to bring x, which is not empty, into its cache.
func prefetch(x []float64)

// The rest is read by the assembly alone, which takes each number in all lanes.

// Polynomials, from the lowest power up. Each leaves its function an error of about 1e-17.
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
	// (sin(r)/r - 1)/r² in r², by Taylor.
	sinSeries = spread(func() (c [10]float64) {
		for k := range c {
			c[k] = math.Pow(-1, float64(k+1)) / math.Gamma(float64(2*k+4))
		}
		return c
	}())
)

//nolint:unused
func spread(coefficients [10]float64) (table [10][wideLanes]float64) {
	for i, c := range coefficients {
		table[i] = [wideLanes]float64{c, c, c, c, c, c, c, c}
	}
	return table
}
