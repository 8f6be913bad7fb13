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
