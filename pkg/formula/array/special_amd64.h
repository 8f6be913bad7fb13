// The bodies of the kernels of special functions, for kernels_amd64.s. They keep what must outlast
// LOG, EXP and POLYNOMIAL in Y6-Y8.

CONSTANT(four, $4.0)
CONSTANT(six, $6.0)
CONSTANT(seven, $7.0)
CONSTANT(eight, $8.0)
CONSTANT(ten, $10.0)
CONSTANT(minusHalf, $-0.5)
CONSTANT(overRootTwo, $0.7071067811865476)
CONSTANT(quarterPi, $0.7853981633974483)
CONSTANT(tanEighth, $0.41421356237309503)
CONSTANT(tanThreeEighths, $2.414213562373095)
CONSTANT(stirlingOffset, $0.4189385332046728) // (log(2π) - 1)/2
CONSTANT(nearRoot, $1e-3)
CONSTANT(tailMost, $1e160)

#define ARGUMENT (SI)(R10*1)

// LEAVE makes the lanes of a mask NaN, for the caller to settle.
#define LEAVE(mask) \
	VORPD mask, Y0, Y0 \
	VORPD mask, Y15, Y15

// ATAN takes that of |x|, of (|x| - 1)/(|x| + 1) or of -1/|x|, whichever is small, and adds 0, π/4 or π/2.
#define ATAN \
	VANDPD      signBit<>(SB), Y0, Y8            \
	ABS                                          \
	COMPARE(ABOVE, tanEighth<>(SB), Y0, Y1)      \
	COMPARE(ABOVE, tanThreeEighths<>(SB), Y0, Y2) \
	VANDPD      quarterPi<>(SB), Y1, Y6          \
	VANDPD      quarterPi<>(SB), Y2, Y3          \
	VADDPD      Y3, Y6, Y6                       \
	VANDPD      one<>(SB), Y1, Y3                \
	VANDNPD     Y0, Y2, Y4                       \
	VSUBPD      Y3, Y4, Y4                       \
	VANDPD      Y0, Y1, Y0                       \
	VANDNPD     one<>(SB), Y2, Y3                \
	VADDPD      Y3, Y0, Y0                       \
	VDIVPD      Y0, Y4, Y0                       \
	VMULPD      Y0, Y0, Y3                       \
	POLYNOMIAL(·atanSeries, Y3)                  \
	VMULPD      Y0, Y3, Y3                       \
	VFMADD231PD Y3, Y4, Y0                       \
	VADDPD      Y6, Y0, Y0                       \
	VORPD       Y8, Y0, Y0

// SCALED_TAIL sets Y6 to exp(x²)·erfc(x), for x >= 0.
#define SCALED_TAIL \
	VMOVUPD     tailMost<>(SB), Y1 \
	VMINPD      Y0, Y1, Y0         \
	VSUBPD      four<>(SB), Y0, Y1 \
	VADDPD      four<>(SB), Y0, Y2 \
	VDIVPD      Y2, Y1, Y1         \
	POLYNOMIAL(·tailSeries20, Y1)  \
	VMULPD      Y10, Y10, Y2       \
	VMULPD      Y9, Y2, Y2         \
	VMOVAPD     Y4, Y6             \
	POLYNOMIAL(·tailSeries10, Y1)  \
	VFMADD213PD Y4, Y2, Y6         \
	POLYNOMIAL(·tailSeries0, Y1)   \
	VFMADD213PD Y4, Y2, Y6         \
	VADDPD      Y0, Y0, Y0         \
	VADDPD      one<>(SB), Y0, Y0  \
	VDIVPD      Y0, Y6, Y6

#define ERF \
	ABS                                  \
	VMULPD       Y0, Y0, Y7              \
	POLYNOMIAL(·erfSeries, Y7)           \
	VMULPD       Y0, Y4, Y8              \
	SCALED_TAIL                          \
	VORPD        signBit<>(SB), Y7, Y0   \
	EXP                                  \
	VFNMADD213PD one<>(SB), Y6, Y0       \
	COMPARE(BELOW, half<>(SB), Y7, Y1)   \
	BLEND(Y1, Y8, Y0, Y0)                \
	VMOVUPD      ARGUMENT, Y1            \
	VANDPD       signBit<>(SB), Y1, Y1   \
	VORPD        Y1, Y0, Y0

// LOG_TAIL is log g - x²/2, where g·exp(-x²/2) is the tail beyond |x|. Below 0 it is log1p of minus that tail.
#define LOG_TAIL \
	VMULPD  minusHalf<>(SB), Y0, Y7   \
	VMULPD  Y0, Y7, Y7                \
	ABS                               \
	VMULPD  overRootTwo<>(SB), Y0, Y0 \
	SCALED_TAIL                       \
	VMULPD  half<>(SB), Y6, Y6        \
	VMOVAPD Y7, Y0                    \
	EXP                               \
	VMULPD  Y6, Y0, Y0                \
	VMOVUPD one<>(SB), Y1             \
	VSUBPD  Y0, Y1, Y2                \
	VSUBPD  Y2, Y1, Y1                \
	VSUBPD  Y0, Y1, Y1                \
	VDIVPD  Y2, Y1, Y1                \
	VMOVUPD ARGUMENT, Y3              \
	BLEND(Y3, Y1, Y7, Y7)             \
	BLEND(Y3, Y2, Y6, Y0)             \
	LOG                               \
	VADDPD  Y7, Y0, Y0

// RAISE sets Y6 to z, which is x + 8 in the lanes of the mask Y8 and x in the others. The product
// of x to x + 7 is Y2·Y3, with Y2 = w(w + 6), Y3 = (w + 10)(w + 12) and w = x(x + 7) in Y1.
#define RAISE \
	COMPARE(BELOW, eight<>(SB), Y0, Y8) \
	VANDPD eight<>(SB), Y8, Y6 \
	VADDPD Y0, Y6, Y6          \
	VADDPD seven<>(SB), Y0, Y1 \
	VMULPD Y0, Y1, Y1          \
	VADDPD six<>(SB), Y1, Y2   \
	VADDPD six<>(SB), Y2, Y3   \
	VADDPD ten<>(SB), Y1, Y4   \
	VMULPD Y1, Y2, Y2          \
	VMULPD Y4, Y3, Y3

// STIRLING sets Y0 to log z, Y8 to 1/z, and Y4 to a series in Y3, which is 1/z².
#define STIRLING(table) \
	VMOVAPD Y6, Y0        \
	LOG                   \
	VMOVUPD one<>(SB), Y8 \
	VDIVPD  Y6, Y8, Y8    \
	VMULPD  Y8, Y8, Y3    \
	POLYNOMIAL(table, Y3)

// LEAVE_EDGES leaves an x that is not positive and normal, and a result that is near 0.
#define LEAVE_EDGES \
	VMOVUPD ARGUMENT, Y1                             \
	COMPARE(NOT_AT_LEAST, leastNormal<>(SB), Y1, Y1) \
	VANDPD  magnitude<>(SB), Y0, Y2                  \
	COMPARE(BELOW, nearRoot<>(SB), Y2, Y2)           \
	VORPD   Y2, Y1, Y1                               \
	LEAVE(Y1)

#define LGAMMA \
	RAISE                                   \
	VMULPD      Y2, Y3, Y0                  \
	VMOVUPD     one<>(SB), Y1               \
	BLEND(Y8, Y0, Y1, Y0)                   \
	LOG                                     \
	VMOVAPD     Y0, Y7                      \
	STIRLING(·lgammaSeries)                 \
	VFMADD213PD stirlingOffset<>(SB), Y8, Y4 \
	VSUBPD      one<>(SB), Y0, Y0           \
	VSUBPD      half<>(SB), Y6, Y6          \
	VFMSUB213PD Y7, Y6, Y0                  \
	VADDPD      Y4, Y0, Y0                  \
	LEAVE_EDGES

// DIGAMMA takes off the derivative of that product's log, (2x + 7)·((2w + 6)·Y3 + (2w + 22)·Y2)/(Y2·Y3).
#define DIGAMMA \
	RAISE                               \
	VADDPD       Y1, Y1, Y1             \
	VADDPD       six<>(SB), Y1, Y1      \
	VMULPD       Y1, Y3, Y7             \
	VADDPD       eight<>(SB), Y1, Y1    \
	VADDPD       eight<>(SB), Y1, Y1    \
	VFMADD231PD  Y1, Y2, Y7             \
	VADDPD       Y0, Y0, Y0             \
	VADDPD       seven<>(SB), Y0, Y0    \
	VMULPD       Y0, Y7, Y7             \
	VMULPD       Y2, Y3, Y2             \
	VDIVPD       Y2, Y7, Y7             \
	VANDPD       Y8, Y7, Y7             \
	STIRLING(·digammaSeries)            \
	VFNMADD231PD half<>(SB), Y8, Y0     \
	VFNMADD231PD Y3, Y4, Y0             \
	VSUBPD       Y7, Y0, Y0             \
	LEAVE_EDGES
