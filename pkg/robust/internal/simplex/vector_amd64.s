#include "textflag.h"

// MAGNITUDE makes Y7 the mask that clears signs.
#define MAGNITUDE \
	VPCMPEQQ Y7, Y7, Y7 \
	VPSRLQ   $1, Y7, Y7

// TOTAL adds up the lanes of a register in its first.
#define TOTAL(Y, X) \
	VEXTRACTF128 $1, Y, X2 \
	VADDPD       X2, X, X  \
	VHADDPD      X, X, X

// func dotAVX(a, b *float64, count int) (sum, size float64)
TEXT ·dotAVX(SB), NOSPLIT, $0-40
	MOVQ   a+0(FP), SI
	MOVQ   b+8(FP), DI
	MOVQ   count+16(FP), CX
	MAGNITUDE
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	XORQ   AX, AX

loop:
	VMOVUPD (SI)(AX*8), Y2
	VMULPD  (DI)(AX*8), Y2, Y2
	VADDPD  Y2, Y0, Y0
	VANDPD  Y7, Y2, Y2
	VADDPD  Y2, Y1, Y1
	ADDQ    $4, AX
	CMPQ    AX, CX
	JLT     loop

	TOTAL(Y0, X0)
	TOTAL(Y1, X1)
	VMOVSD X0, sum+24(FP)
	VMOVSD X1, size+32(FP)
	VZEROUPPER
	RET

// func addAVX(sum, size, line *float64, by float64, count int)
TEXT ·addAVX(SB), NOSPLIT, $0-40
	MOVQ         sum+0(FP), DI
	MOVQ         size+8(FP), DX
	MOVQ         line+16(FP), SI
	VBROADCASTSD by+24(FP), Y0
	MOVQ         count+32(FP), CX
	MAGNITUDE
	XORQ         AX, AX

loop:
	VMULPD  (SI)(AX*8), Y0, Y1
	VANDPD  Y7, Y1, Y2
	VADDPD  (DI)(AX*8), Y1, Y1
	VADDPD  (DX)(AX*8), Y2, Y2
	VMOVUPD Y1, (DI)(AX*8)
	VMOVUPD Y2, (DX)(AX*8)
	ADDQ    $4, AX
	CMPQ    AX, CX
	JLT     loop

	VZEROUPPER
	RET
