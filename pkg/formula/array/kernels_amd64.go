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
	{op: opUnary, fn: formula.Deviance}:               devianceAVX,
	{op: opUnary, fn: formula.Logistic}:               widened(logisticAVX, logisticWide),
	{op: opUnary, fn: formula.Softplus}:               widened(softplusAVX, softplusWide),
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
func devianceAVX(dst, a, b []float64) bool
func logisticAVX(dst, a, b []float64) bool
func softplusAVX(dst, a, b []float64) bool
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
func logisticWide(dst, a, b []float64) bool
func softplusWide(dst, a, b []float64) bool

func whereAVX(dst, a, b, test []float64)

// The rest is read by the assembly alone, which takes each number in all lanes.

// The Taylor coefficients, from the highest power down: of exp(r), of sin(r)/r in r², and
// of (log((1+s)/(1-s))/s - 2)/s² in s².
//
//nolint:unused
var (
	expSeries = series(14, func(k float64) float64 { return 1 / math.Gamma(k+1) })
	sinSeries = series(11, func(k float64) float64 { return math.Pow(-1, k) / math.Gamma(2*k+2) })
	logSeries = series(10, func(k float64) float64 { return 2 / (2*k + 3) })
)

//nolint:unused
func series(terms int, coefficient func(k float64) float64) (table [14][wideLanes]float64) {
	for i := range terms {
		c := coefficient(float64(terms - 1 - i))
		table[i] = [wideLanes]float64{c, c, c, c, c, c, c, c}
	}
	return table
}
