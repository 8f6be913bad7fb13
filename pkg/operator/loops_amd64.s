#include "go_asm.h"
#include "textflag.h"

#define CLEAR(offset, sum) VXORPD sum, sum, sum
#define ADD(offset, sum) VFMADD231PD offset(R12)(DX*8), Y15, sum
#define STORE(offset, sum) VMOVUPD sum, offset(DI)(AX*8)

#define ONE(DO) DO(0, Y0)
#define FOUR(DO) ONE(DO); DO(32, Y1); DO(64, Y2); DO(96, Y3)
#define EIGHT(DO) FOUR(DO); DO(128, Y4); DO(160, Y5); DO(192, Y6); DO(224, Y7)

// BLOCKS computes all CX outputs, width at a time. The last block may overlap the one before it.
#define BLOCKS(EACH, width, block, term) \
	SUBQ $width, CX                \
	XORQ AX, AX                    \
block:                             \
	CMPQ    AX, CX                 \
	CMOVQGT CX, AX                 \
	LEAQ    (SI)(AX*8), R12        \
	EACH(CLEAR)                    \
	XORQ    BX, BX                 \
term:                              \
	MOVLQSX      (R9)(BX*4), DX    \
	IMULQ        R11, DX           \
	VBROADCASTSD (R8)(BX*8), Y15   \
	EACH(ADD)                      \
	INCQ         BX                \
	CMPQ         BX, R10           \
	JLT          term              \
	EACH(STORE)                    \
	CMPQ         AX, CX            \
	LEAQ         width(AX), AX     \
	JLT          block             \
	VZEROUPPER                     \
	RET

TEXT ·combineWide(SB), NOSPLIT, $0-56
	MOVQ dst+0(FP), DI
	MOVQ length+8(FP), CX
	MOVQ src+16(FP), SI
	MOVQ weights+24(FP), R8
	MOVQ index+32(FP), R9
	MOVQ terms+40(FP), R10
	MOVQ stride+48(FP), R11
	CMPQ CX, $16
	JLT  short
	CMPQ CX, $32
	JLT  medium
	BLOCKS(EIGHT, 32, block32, term32)

medium:
	BLOCKS(FOUR, 16, block16, term16)

short:
	BLOCKS(ONE, 4, block4, term4)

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

TEXT ·castWide(SB), NOSPLIT, $0-40
	MOVQ         s+0(FP), DI
	MOVQ         v+8(FP), SI
	VBROADCASTSD edge+16(FP), Y12
	VBROADCASTSD col+24(FP), Y13
	MOVQ         count+32(FP), CX
	VADDPD       counting<>(SB), Y13, Y13
	VXORPD       ZERO, ZERO, ZERO
	VBROADCASTSD counting<>+8(SB), UNIT
	VBROADCASTSD counting<>+32(SB), Y14
	VBROADCASTSD view_short(SI), SHORT
	VBROADCASTSD view_long(SI), LONG
	VBROADCASTSD view_bend(SI), BEND
	VBROADCASTSD view_area(SI), AREA
	XORQ         AX, AX

pixels:
	VBROADCASTSD view_across(SI), Y0
	VMULPD       Y13, Y0, Y0
	VADDPD       Y12, Y0, Y0          // edge
	VBROADCASTSD view_last(SI), Y1
	VCMPPD       $1, Y1, Y0, Y1       // edge < last
	VCMPPD       $13, ZERO, Y0, Y5    // edge >= 0
	VANDPD       Y1, Y5, Y5           // whether it hits the line
	VANDPD       Y5, Y0, Y0
	VROUNDPD     $1, Y0, Y1
	VCVTTPD2DQY  Y1, X2
	VMOVDQU      X2, strip_first(DI)(AX*4)
	VADDPD       UNIT, Y1, Y1
	VSUBPD       Y0, Y1, Y0           // gap
	VADDPD       SHORT, LONG, Y1
	VSUBPD       Y0, Y1, Y1
	VMAXPD       ZERO, Y1, Y1         // rest
	VMINPD       SHORT, Y0, Y2
	VSUBPD       Y2, Y0, Y3
	VMULPD       Y2, Y2, Y2
	VMULPD       BEND, Y2, Y2
	VBROADCASTSD view_height(SI), Y4
	VFMADD231PD  Y4, Y3, Y2           // a, up to the fall
	VMULPD       Y1, Y1, Y3
	VFNMADD213PD AREA, BEND, Y3       // a, in the fall
	VCMPPD       $13, LONG, Y0, Y4    // gap >= long
	VBLENDVPD    Y4, Y3, Y2, Y2
	VSUBPD       UNIT, Y1, Y1
	VMAXPD       ZERO, Y1, Y1         // tip
	VMULPD       Y1, Y1, Y1
	VMULPD       BEND, Y1, Y1         // c
	VSUBPD       Y2, AREA, Y3
	VSUBPD       Y1, Y3, Y3           // b
	VANDPD       Y5, Y2, Y2
	VANDPD       Y5, Y3, Y3
	VANDPD       Y5, Y1, Y1
	VMOVUPD      Y2, strip_a(DI)(AX*8)
	VMOVUPD      Y3, strip_b(DI)(AX*8)
	VMOVUPD      Y1, strip_c(DI)(AX*8)
	VADDPD       Y14, Y13, Y13
	ADDQ         $4, AX
	CMPQ         AX, CX
	JLT          pixels
	VZEROUPPER
	RET
