#include "textflag.h"

// func measureAVX(cubes, distances, offsets, coordinates, x *float64, dim, stride, count int)
TEXT ·measureAVX(SB), NOSPLIT, $0-64
	MOVQ cubes+0(FP), R8
	MOVQ distances+8(FP), R9
	MOVQ offsets+16(FP), DI
	MOVQ coordinates+24(FP), SI
	MOVQ x+32(FP), R10
	MOVQ dim+40(FP), R11
	MOVQ stride+48(FP), R12
	MOVQ count+56(FP), CX
	XORQ AX, AX

centres:
	VXORPD Y0, Y0, Y0
	MOVQ   AX, DX
	XORQ   BX, BX

variables:
	VBROADCASTSD (R10)(BX*8), Y1
	VSUBPD       (SI)(DX*8), Y1, Y1
	VMOVUPD      Y1, (DI)(DX*8)
	VMULPD       Y1, Y1, Y1
	VADDPD       Y1, Y0, Y0
	ADDQ         R12, DX
	INCQ         BX
	CMPQ         BX, R11
	JLT          variables

	VSQRTPD Y0, Y1
	VMOVUPD Y1, (R9)(AX*8)
	VMULPD  Y1, Y0, Y0
	VMOVUPD Y0, (R8)(AX*8)
	ADDQ    $4, AX
	CMPQ    AX, CX
	JLT     centres

	VZEROUPPER
	RET
