#include "go_asm.h"
#include "textflag.h"

DATA counting<>+0(SB)/8, $0.0
DATA counting<>+8(SB)/8, $1.0
DATA counting<>+16(SB)/8, $2.0
DATA counting<>+24(SB)/8, $3.0
DATA counting<>+32(SB)/8, $4.0
GLOBL counting<>(SB), RODATA|NOPTR, $40

#define ZERO Y6
#define UNIT Y7
#define SHORT Y8
#define LONG Y9
#define BEND Y10
#define AREA Y11
#define WHOLE Y15

// The pixels are at SI, up to CX, and the detectors at DI. Y13 counts the columns.
#define START \
	MOVQ         v+0(FP), AX             \
	VBROADCASTSD edge+8(FP), Y12         \
	MOVQ         pixels_base+16(FP), SI  \
	MOVQ         pixels_len+24(FP), CX   \
	LEAQ         (SI)(CX*8), CX          \
	MOVQ         detectors+40(FP), DI    \
	VMOVUPD      counting<>(SB), Y13     \
	VXORPD       ZERO, ZERO, ZERO        \
	VBROADCASTSD counting<>+8(SB), UNIT  \
	VBROADCASTSD counting<>+32(SB), Y14  \
	VBROADCASTSD view_short(AX), SHORT   \
	VBROADCASTSD view_long(AX), LONG     \
	VBROADCASTSD view_bend(AX), BEND     \
	VBROADCASTSD view_area(AX), AREA     \
	VADDPD       SHORT, LONG, WHOLE

// CAST is view.shadow for four pixels. It leaves their first detectors in R8-R11, and a, b and c
// in Y2, Y3 and Y1. A shadow that misses the detectors is moved onto the overhang.
#define CAST \
	VBROADCASTSD view_across(AX), Y0 \
	VFMADD213PD  Y12, Y13, Y0        \
	VBROADCASTSD view_last(AX), Y1   \
	VMAXPD       ZERO, Y0, Y0        \
	VMINPD       Y1, Y0, Y0          \ // edge
	VCVTTPD2DQY  Y0, X2              \
	VMOVDQU      X2, (SP)            \
	VROUNDPD     $1, Y0, Y1          \
	VADDPD       UNIT, Y1, Y1        \
	VSUBPD       Y0, Y1, Y0          \ // gap
	VSUBPD       Y0, WHOLE, Y1       \
	VMAXPD       ZERO, Y1, Y1        \ // rest
	VMINPD       SHORT, Y0, Y2       \
	VSUBPD       Y2, Y0, Y3          \
	VMULPD       Y2, Y2, Y2          \
	VMULPD       BEND, Y2, Y2        \
	VBROADCASTSD view_height(AX), Y4 \
	VFMADD231PD  Y4, Y3, Y2          \ // a, up to the fall
	VMULPD       Y1, Y1, Y3          \
	VFNMADD213PD AREA, BEND, Y3      \ // a, in the fall
	VCMPPD       $13, LONG, Y0, Y4   \ // gap >= long
	VBLENDVPD    Y4, Y3, Y2, Y2      \
	VSUBPD       UNIT, Y1, Y1        \
	VMAXPD       ZERO, Y1, Y1        \ // tip
	VMULPD       Y1, Y1, Y1          \
	VMULPD       BEND, Y1, Y1        \
	VSUBPD       Y2, AREA, Y3        \
	VSUBPD       Y1, Y3, Y3          \
	MOVL         (SP), R8            \
	MOVL         4(SP), R9           \
	MOVL         8(SP), R10          \
	MOVL         12(SP), R11

#define NEXT \
	VADDPD Y14, Y13, Y13 \
	ADDQ   $32, SI       \
	CMPQ   SI, CX        \
	JCS    four          \
	VZEROUPPER           \
	RET

// TALLY adds one pixel's readings, whose halves lie in ab and c, to its lane of a tally.
#define TALLY(halves, ab, c, first, lane) \
	VPERM2F128 halves, c, ab, Y0            \
	SHLQ       $7, first                    \
	VADDPD     (32*lane)(DI)(first*1), Y0, Y0 \
	VMOVUPD    Y0, (32*lane)(DI)(first*1)

TEXT ·projectWide(SB), NOSPLIT, $16-48
	START

four:
	CAST
	VMULPD    (SI), Y2, Y2
	VMULPD    (SI), Y3, Y3
	VMULPD    (SI), Y1, Y1
	VUNPCKLPD Y3, Y2, Y4
	VUNPCKHPD Y3, Y2, Y5
	VUNPCKHPD Y1, Y1, Y2
	TALLY($0x20, Y4, Y1, R8, 0)
	TALLY($0x20, Y5, Y2, R9, 1)
	TALLY($0x31, Y4, Y1, R10, 2)
	TALLY($0x31, Y5, Y2, R11, 3)
	NEXT

// READINGS loads two neighbouring detectors for each pixel: the even pixels' in Y4, the odd ones' in Y5.
#define READINGS(offset) \
	VMOVUPD     offset(DI)(R8*8), X4           \
	VMOVUPD     offset(DI)(R9*8), X5           \
	VINSERTF128 $1, offset(DI)(R10*8), Y4, Y4 \
	VINSERTF128 $1, offset(DI)(R11*8), Y5, Y5

TEXT ·backProjectWide(SB), NOSPLIT, $16-48
	START

four:
	CAST
	READINGS(0)
	VUNPCKLPD   Y5, Y4, Y0
	VFMADD213PD (SI), Y0, Y2
	VUNPCKHPD   Y5, Y4, Y0
	VFMADD231PD Y0, Y3, Y2
	READINGS(8)
	VUNPCKHPD   Y5, Y4, Y0
	VFMADD231PD Y0, Y1, Y2
	VMOVUPD     Y2, (SI)
	NEXT
