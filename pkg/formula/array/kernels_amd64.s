#include "textflag.h"

#define CONSTANT(name, bits) \
	DATA name<>+0(SB)/8, bits  \
	DATA name<>+8(SB)/8, bits  \
	DATA name<>+16(SB)/8, bits \
	DATA name<>+24(SB)/8, bits \
	DATA name<>+32(SB)/8, bits \
	DATA name<>+40(SB)/8, bits \
	DATA name<>+48(SB)/8, bits \
	DATA name<>+56(SB)/8, bits \
	GLOBL name<>(SB), RODATA|NOPTR, $64

CONSTANT(half, $0.5)
CONSTANT(one, $1.0)
CONSTANT(two, $2.0)
CONSTANT(signBit, $0x8000000000000000)
CONSTANT(magnitude, $0x7fffffffffffffff)
CONSTANT(mantissa, $0x000fffffffffffff)
CONSTANT(leastNormal, $0x0010000000000000)
CONSTANT(infinity, $0x7ff0000000000000)

// Adding 1.5·2⁵² rounds to a whole number, which then stands in the low bits.
CONSTANT(rounder, $0x4338000000000000)
CONSTANT(biasedRounder, $0x43380000000003ff)

CONSTANT(expLeast, $-746.0)
CONSTANT(expMost, $710.0)
CONSTANT(log2E, $1.4426950408889634)
CONSTANT(ln2Hi, $0x3fe62e42fee00000) // ends in enough zeros for its multiples to be exact
CONSTANT(ln2Lo, $1.9082149292705877e-10)
CONSTANT(log10E, $0.4342944819032518)
CONSTANT(nearWhole, $1e-12)
CONSTANT(rootHalf, $0x3fe6a09e00000000)
CONSTANT(rootHalfToOne, $0x00095f6200000000)

CONSTANT(sinMost, $1e9)
CONSTANT(overPi, $0.3183098861837907)
CONSTANT(pi1, $3.141592653589793)
CONSTANT(pi2, $1.2246467991473532e-16)
CONSTANT(pi3, $-2.9947698097183397e-33)

// These and SCALE are all that differs for AVX-512, at the end of this file. WIDTH is that of a register, in bytes.
#define WIDTH 32
#define COMPARE(predicate, b, a, mask) VCMPPD predicate, b, a, mask
#define BLEND(signs, negative, positive, dst) VBLENDVPD signs, negative, positive, dst
#define TEST(mask) VTESTPD mask, mask

// OPERAND points reg at an operand, and sets mask to what an offset into it is cut to. A
// scalar is spread over a register's width of the frame.
#define OPERAND(length, reg, mask, spread, ready) \
	MOVQ         $-1, mask \
	CMPQ         length, $1 \
	JNE          ready     \
	VBROADCASTSD (reg), Y0 \
	LEAQ         spread(SP), reg \
	VMOVUPD      Y0, (reg) \
	XORQ         mask, mask \
ready:

// KERNEL defines a kernel, whose BODY turns Y0 and the lanes at (BX)(R11*1) into Y0. It
// sets a lane of Y15 where it leaves NaN.
#define KERNEL(name, BODY) \
TEXT name(SB), NOSPLIT, $128-73       \
	EACH(BODY)                        \
	TEST(Y15)                         \
	SETNE     ret+72(FP)              \
	VZEROUPPER                        \
	RET

// EACH takes a register of elements at a time. The last may overlap the one before.
#define EACH(BODY) \
	MOVQ      dst_base+0(FP), DI      \
	MOVQ      dst_len+8(FP), CX       \
	MOVQ      a_base+24(FP), SI       \
	MOVQ      b_base+48(FP), BX       \
	OPERAND(a_len+32(FP), SI, R8, 0, first) \
	OPERAND(b_len+56(FP), BX, R9, 64, second) \
	LEAQ      -WIDTH(CX*8), CX        \
	XORQ      AX, AX                  \
	VXORPD    X14, X14, X14           \
	VXORPD    X15, X15, X15           \
	PCALIGN   $32                     \
loop:                                 \
	MOVQ      AX, R10                 \
	MOVQ      AX, R11                 \
	ANDQ      R8, R10                 \
	ANDQ      R9, R11                 \
	VMOVUPD   (SI)(R10*1), Y0         \
	BODY                              \
	VMOVUPD   Y0, (DI)(AX*1)          \
	ADDQ      $WIDTH, AX              \
	CMPQ      AX, CX                  \
	JLE       loop                    \
	SUBQ      CX, AX                  \
	CMPQ      AX, $WIDTH              \
	MOVQ      CX, AX                  \
	JLT       loop

#define ADD VADDPD (BX)(R11*1), Y0, Y0
#define SUB VSUBPD (BX)(R11*1), Y0, Y0
#define MUL VMULPD (BX)(R11*1), Y0, Y0
#define DIV VDIVPD (BX)(R11*1), Y0, Y0
#define SQRT VSQRTPD Y0, Y0
#define ABS VANDPD magnitude<>(SB), Y0, Y0

// The predicates of VCMPPD. Those with NOT hold for NaN.
#define EQUAL $0
#define BELOW $1
#define AT_MOST $2
#define UNORDERED $3
#define NOT_BELOW $5
#define NOT_AT_LEAST $9
#define DIFFERENT $12
#define AT_LEAST $13
#define ABOVE $14

#define TIMES \
	MUL                          \
	COMPARE(UNORDERED, Y0, Y0, Y1) \
	VORPD  Y1, Y15, Y15

// ORDERED applies an operation to Y0 and Y1, with NaN where either is NaN.
#define ORDERED(OPERATION) \
	VMOVUPD (BX)(R11*1), Y1       \
	VCMPPD  UNORDERED, Y1, Y0, Y2 \
	OPERATION                     \
	VORPD   Y2, Y0, Y0

#define TRUTH(predicate) \
	VCMPPD predicate, Y1, Y0, Y0 \
	VANDPD one<>(SB), Y0, Y0

#define MIN VMINPD Y1, Y0, Y0
#define MAX VMAXPD Y1, Y0, Y0

// WHERE gives NaN for a test that is NaN.
#define WHERE \
	MOVQ      AX, R10               \
	ANDQ      R12, R10              \
	VMOVUPD   (DX)(R10*1), Y1       \
	VCMPPD    EQUAL, Y14, Y1, Y2    \
	VCMPPD    UNORDERED, Y1, Y1, Y1 \
	VBLENDVPD Y2, (BX)(R11*1), Y0, Y0 \
	VORPD     Y1, Y0, Y0

#define SIGN \
	VCMPPD    DIFFERENT, Y14, Y0, Y1 \
	VANDPD    signBit<>(SB), Y0, Y2  \
	VORPD     one<>(SB), Y2, Y2      \
	VBLENDVPD Y1, Y2, Y0, Y0

// PAIR sets sum to coefficient k of a table plus x times the next.
#define PAIR(table, k, x, sum) \
	VMOVUPD     table+(64*k+64)(SB), sum \
	VFMADD213PD table+(64*k)(SB), x, sum

// POLYNOMIAL sets Y4 to a table's polynomial in x, and Y9 to x². Estrin's scheme keeps the chain
// of steps short, so that the processor works on several registers of elements at once.
#define POLYNOMIAL(table, x) \
	VMULPD      x, x, Y9      \
	PAIR(table, 0, x, Y4)     \
	PAIR(table, 2, x, Y10)    \
	PAIR(table, 4, x, Y11)    \
	PAIR(table, 6, x, Y12)    \
	PAIR(table, 8, x, Y13)    \
	VFMADD231PD Y10, Y9, Y4   \
	VMULPD      Y9, Y9, Y10   \
	VFMADD231PD Y12, Y9, Y11  \
	VFMADD231PD Y13, Y10, Y11 \
	VFMADD231PD Y11, Y10, Y4

// SCALE sets Y0 to Y0·2^Y1. The power comes in two halves, so that it can underflow gradually.
#define SCALE \
	VMOVUPD     biasedRounder<>(SB), Y3     \
	VFMADD231PD half<>(SB), Y1, Y3          \
	VSUBPD      biasedRounder<>(SB), Y3, Y4 \
	VSUBPD      Y4, Y1, Y1                  \
	VADDPD      biasedRounder<>(SB), Y1, Y1 \
	VPSLLQ      $52, Y3, Y3                 \
	VPSLLQ      $52, Y1, Y1                 \
	VMULPD      Y3, Y0, Y0                  \
	VMULPD      Y1, Y0, Y0

// REDUCE sets Y1 to k and Y0 to exp(r) - 1, with x = k·ln 2 + r. A minimum or maximum keeps the NaN
// of its first operand.
#define REDUCE \
	VMOVUPD      expLeast<>(SB), Y1    \
	VMOVUPD      expMost<>(SB), Y2     \
	VMAXPD       Y0, Y1, Y0            \
	VMINPD       Y0, Y2, Y0            \
	VMOVUPD      rounder<>(SB), Y1     \
	VFMADD231PD  log2E<>(SB), Y0, Y1   \
	VSUBPD       rounder<>(SB), Y1, Y1 \
	VFNMADD231PD ln2Hi<>(SB), Y1, Y0   \
	VFNMADD231PD ln2Lo<>(SB), Y1, Y0   \
	POLYNOMIAL(·expSeries, Y0)         \
	VFMADD231PD  Y4, Y9, Y0

#define EXP \
	REDUCE                   \
	VADDPD one<>(SB), Y0, Y0 \
	SCALE

// TANH is m/(2 + m) with the sign of x, where m = exp(-2|x|) - 1.
#define TANH \
	VANDPD      signBit<>(SB), Y0, Y8 \
	VADDPD      Y0, Y0, Y0            \
	VORPD       signBit<>(SB), Y0, Y0 \
	REDUCE                            \
	VMOVAPD     Y0, Y6                \
	VMOVUPD     one<>(SB), Y0         \
	SCALE                             \
	VSUBPD      one<>(SB), Y0, Y7     \
	VFMADD213PD Y7, Y6, Y0            \
	VADDPD      two<>(SB), Y0, Y2     \
	VDIVPD      Y2, Y0, Y0            \
	ABS                               \
	VORPD       Y8, Y0, Y0

#define DECAY \
	VORPD signBit<>(SB), Y0, Y0 \
	EXP

// SERIES sets Y2 and Y4 so that log(1 + f) is f + Y2·Y4, for f in Y0. With s = f/(2 + f), that log
// is 2s + s·R for a series R, and 2s is f - s·f.
#define SERIES \
	VADDPD      two<>(SB), Y0, Y2 \
	VDIVPD      Y2, Y0, Y2        \
	VMULPD      Y2, Y2, Y3        \
	POLYNOMIAL(·logSeries, Y3)    \
	VFMSUB213PD Y0, Y3, Y4

// LOG is k·ln 2 + log(1 + f), with x = 2^k·(1 + f) and 1 + f between 1/√2 and √2. It leaves
// every x that is not positive, normal and finite.
#define LOG \
	COMPARE(NOT_AT_LEAST, leastNormal<>(SB), Y0, Y5) \
	COMPARE(NOT_BELOW, infinity<>(SB), Y0, Y1)       \
	VORPD        Y1, Y5, Y5                  \
	VPADDQ       rootHalfToOne<>(SB), Y0, Y0 \
	VPSRLQ       $52, Y0, Y1                 \
	VORPD        rounder<>(SB), Y1, Y1       \
	VSUBPD       biasedRounder<>(SB), Y1, Y1 \
	VANDPD       mantissa<>(SB), Y0, Y0      \
	VPADDQ       rootHalf<>(SB), Y0, Y0      \
	VSUBPD       one<>(SB), Y0, Y0           \
	SERIES                                   \
	VMULPD       ln2Lo<>(SB), Y1, Y3         \
	VFMADD231PD  Y4, Y2, Y3                  \
	VADDPD       Y3, Y0, Y0                  \
	VFMADD231PD  ln2Hi<>(SB), Y1, Y0         \
	VORPD        Y5, Y0, Y0                  \
	VORPD        Y5, Y15, Y15

// LOG1P adds to the log of u = 1 + x what the rounding of u lost.
#define LOG1P \
	VADDPD  one<>(SB), Y0, Y6 \
	VSUBPD  one<>(SB), Y6, Y7 \
	VSUBPD  Y7, Y0, Y7        \
	VDIVPD  Y6, Y7, Y7        \
	VMOVAPD Y6, Y0            \
	LOG                       \
	VADDPD  Y7, Y0, Y0

// LOG10 also leaves what may be a power of ten, whose logarithm must be exact.
#define LOG10 \
	LOG                                    \
	VMULPD   log10E<>(SB), Y0, Y0          \
	VROUNDPD $0, Y0, Y1                    \
	VSUBPD   Y0, Y1, Y1                    \
	VANDPD   magnitude<>(SB), Y1, Y1       \
	VCMPPD   BELOW, nearWhole<>(SB), Y1, Y1 \
	VORPD    Y1, Y0, Y0                    \
	VORPD    Y1, Y15, Y15

#define DEVIANCE \
	VSUBPD one<>(SB), Y0, Y6 \
	LOG                      \
	VSUBPD Y6, Y0, Y0

// LOGISTIC is 1/(1 + e), or e/(1 + e) below 0. It and SOFTPLUS have e = exp(-|x|) as their second operand.
#define LOGISTIC \
	VMOVUPD (BX)(R11*1), Y3 \
	VMOVUPD one<>(SB), Y1   \
	BLEND(Y0, Y3, Y1, Y2)   \
	VADDPD  Y1, Y3, Y0      \
	VDIVPD  Y0, Y2, Y0

#define SOFTPLUS \
	VMAXPD      Y0, Y14, Y8     \
	VMOVUPD     (BX)(R11*1), Y0 \
	SERIES                      \
	VFMADD231PD Y4, Y2, Y0      \
	VADDPD      Y8, Y0, Y0

// SINE is the sine of x less Y1 times π, within 1 in size, and negated where the whole
// number in Y2 is odd. It leaves a large x.
#define SINE \
	VANDPD       magnitude<>(SB), Y0, Y5 \
	VCMPPD       NOT_BELOW, sinMost<>(SB), Y5, Y5 \
	VFNMADD231PD pi1<>(SB), Y1, Y0       \
	VFNMADD231PD pi2<>(SB), Y1, Y0       \
	VFNMADD231PD pi3<>(SB), Y1, Y0       \
	VPSLLQ       $63, Y2, Y2             \
	VXORPD       Y0, Y2, Y2              \
	VANDPD       signBit<>(SB), Y2, Y2   \
	ABS                                  \
	VMULPD       Y0, Y0, Y3              \
	POLYNOMIAL(·sinSeries, Y3)           \
	VMULPD       Y0, Y3, Y3              \
	VFMADD231PD  Y3, Y4, Y0              \
	VMINPD       one<>(SB), Y0, Y0       \
	VORPD        Y2, Y0, Y0              \
	VORPD        Y5, Y0, Y0              \
	VORPD        Y5, Y15, Y15

#define SIN \
	VMOVUPD     rounder<>(SB), Y2     \
	VFMADD231PD overPi<>(SB), Y0, Y2  \
	VSUBPD      rounder<>(SB), Y2, Y1 \
	SINE

// COS is (-1)^k·sin(x - (k - 1/2)π).
#define COS \
	VMOVUPD     half<>(SB), Y2        \
	VFMADD231PD overPi<>(SB), Y0, Y2  \
	VADDPD      rounder<>(SB), Y2, Y2 \
	VSUBPD      rounder<>(SB), Y2, Y1 \
	VSUBPD      half<>(SB), Y1, Y1    \
	SINE

#include "special_amd64.h"

KERNEL(·addAVX, ADD)
KERNEL(·subAVX, SUB)
KERNEL(·mulAVX, MUL)
KERNEL(·timesAVX, TIMES)
KERNEL(·divAVX, DIV)
KERNEL(·absAVX, ABS)
KERNEL(·signAVX, SIGN)
KERNEL(·minAVX, ORDERED(MIN))
KERNEL(·maxAVX, ORDERED(MAX))
KERNEL(·belowAVX, ORDERED(TRUTH(BELOW)))
KERNEL(·atMostAVX, ORDERED(TRUTH(AT_MOST)))
KERNEL(·equalAVX, ORDERED(TRUTH(EQUAL)))
KERNEL(·differentAVX, ORDERED(TRUTH(DIFFERENT)))
KERNEL(·atLeastAVX, ORDERED(TRUTH(AT_LEAST)))
KERNEL(·aboveAVX, ORDERED(TRUTH(ABOVE)))
KERNEL(·sqrtAVX, SQRT)
KERNEL(·expAVX, EXP)
KERNEL(·logAVX, LOG)
KERNEL(·log1pAVX, LOG1P)
KERNEL(·log10AVX, LOG10)
KERNEL(·devianceAVX, DEVIANCE)
KERNEL(·decayAVX, DECAY)
KERNEL(·logisticAVX, LOGISTIC)
KERNEL(·softplusAVX, SOFTPLUS)
KERNEL(·tanhAVX, TANH)
KERNEL(·atanAVX, ATAN)
KERNEL(·erfAVX, ERF)
KERNEL(·logTailAVX, LOG_TAIL)
KERNEL(·lgammaAVX, LGAMMA)
KERNEL(·digammaAVX, DIGAMMA)
KERNEL(·sinAVX, SIN)
KERNEL(·cosAVX, COS)

TEXT ·whereAVX(SB), NOSPLIT, $192-96
	MOVQ test_base+72(FP), DX
	OPERAND(test_len+80(FP), DX, R12, 128, third)
	EACH(WHERE)
	VZEROUPPER
	RET

#define SCALED_ADD \
	VMULPD Y13, Y0, Y0 \
	ADD

TEXT ·scaledAddAVX(SB), NOSPLIT, $128-80
	VBROADCASTSD scale+72(FP), Y13
	EACH(SCALED_ADD)
	VZEROUPPER
	RET

TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ x_base+0(FP), SI
	MOVQ x_len+8(FP), CX

line:
	PREFETCHT1 (SI)
	ADDQ       $64, SI
	SUBQ       $8, CX
	JGT        line
	RET

// The common kernels again, for AVX-512: the same operations on eight lanes, and so the same bits.
#undef WIDTH
#undef COMPARE
#undef BLEND
#undef TEST
#undef SCALE
#define SCALE VSCALEFPD Y1, Y0, Y0
#define WIDTH 64
#define COMPARE(predicate, b, a, mask) VCMPPD predicate, b, a, K1; VPMOVM2Q K1, mask
#define BLEND(signs, negative, positive, dst) VPMOVQ2M signs, K1; VBLENDMPD negative, positive, K1, dst
#define TEST(mask) VPMOVQ2M mask, K1; KORTESTB K1, K1
#define Y0 Z0
#define Y1 Z1
#define Y2 Z2
#define Y3 Z3
#define Y4 Z4
#define Y5 Z5
#define Y6 Z6
#define Y7 Z7
#define Y8 Z8
#define Y9 Z9
#define Y10 Z10
#define Y11 Z11
#define Y12 Z12
#define Y13 Z13
#define Y14 Z14
#define Y15 Z15

KERNEL(·addWide, ADD)
KERNEL(·subWide, SUB)
KERNEL(·mulWide, MUL)
KERNEL(·timesWide, TIMES)
KERNEL(·divWide, DIV)
KERNEL(·expWide, EXP)
KERNEL(·logWide, LOG)
KERNEL(·log1pWide, LOG1P)
KERNEL(·tanhWide, TANH)
KERNEL(·atanWide, ATAN)
KERNEL(·erfWide, ERF)
KERNEL(·logTailWide, LOG_TAIL)
KERNEL(·lgammaWide, LGAMMA)
KERNEL(·digammaWide, DIGAMMA)
KERNEL(·decayWide, DECAY)
KERNEL(·logisticWide, LOGISTIC)
KERNEL(·softplusWide, SOFTPLUS)
