package array

import (
	"golang.org/x/sys/cpu"

	"github.com/bip/bip/pkg/formula"
)

var accelerated = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// assembly holds the kernels for AVX2 and FMA. Its functions are good to a few ulps, but for
// the tail of a normal, log Γ and its derivative, which are good to 1e-14 of 1 or of their value.
var assembly = map[kind]kernel{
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
	{op: opUnary, fn: formula.Atan}:                   widened(atanAVX, atanWide),
	{op: opUnary, fn: formula.Erf}:                    widened(erfAVX, erfWide),
	{op: opUnary, fn: formula.LogTail}:                widened(logTailAVX, logTailWide),
	{op: opUnary, fn: formula.Lgamma}:                 widened(lgammaAVX, lgammaWide),
	{op: opDigamma}:                                   widened(digammaAVX, digammaWide),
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
func atanAVX(dst, a, b []float64) bool
func erfAVX(dst, a, b []float64) bool
func logTailAVX(dst, a, b []float64) bool
func lgammaAVX(dst, a, b []float64) bool
func digammaAVX(dst, a, b []float64) bool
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
func atanWide(dst, a, b []float64) bool
func erfWide(dst, a, b []float64) bool
func logTailWide(dst, a, b []float64) bool
func lgammaWide(dst, a, b []float64) bool
func digammaWide(dst, a, b []float64) bool
func decayWide(dst, a, b []float64) bool
func tanhWide(dst, a, b []float64) bool
func logisticWide(dst, a, b []float64) bool
func softplusWide(dst, a, b []float64) bool

func whereAVX(dst, a, b, test []float64)
func scaledAddAVX(dst, a, b []float64, scale float64)

// prefetch asks the processor to bring x, which is not empty, into its cache.
func prefetch(x []float64)
