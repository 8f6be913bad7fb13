#include "go_asm.h"
#include "textflag.h"

// The passes keep a butterfly's first input at SI and its first output at DI, with R8 and R9 bytes
// to the next ones. DX holds the group's twiddles, BX the groups left, and CX the group's bytes left.
#define START \
	MOVQ  p+0(FP), AX           \
	MOVQ  y+8(FP), DI           \
	MOVQ  x+16(FP), SI          \
	MOVQ  pass_twiddles(AX), DX \
	MOVQ  pass_groups(AX), BX   \
	MOVQ  pass_stride(AX), R9   \
	SHLQ  $6, R9                \
	MOVQ  R9, R8                \
	IMULQ BX, R8                \
	MOVQ  R9, CX

// NEXT loops over the butterflies. A group's other outputs and its twiddles take the given bytes.
#define NEXT(outputs, twiddles) \
	ADDQ $64, SI      \
	ADDQ $64, DI      \
	SUBQ $64, CX      \
	JNZ  butterfly    \
	MOVQ R9, CX       \
	ADDQ outputs, DI  \
	ADDQ twiddles, DX \
	DECQ BX           \
	JNZ  butterfly    \
	VZEROUPPER

// FOLD leaves a + b in a and a - b in b, and overwrites t.
#define FOLD(a, b, t) \
	VMOVAPD a, t    \
	VADDPD  b, a, a \
	VSUBPD  b, t, b

#define LOAD(base, offset, re, im) \
	VMOVUPD (base)offset, re \
	VMOVUPD 32(base)offset, im

// TWIDDLE writes (re + ι im) times the factor at w(twiddles) to the cell at DI plus offset.
#define TWIDDLE(re, im, w, twiddles, offset) \
	VBROADCASTSD w twiddles, Y12     \
	VBROADCASTSD (w+8)twiddles, Y13  \
	VMULPD       re, Y12, Y14        \
	VMULPD       im, Y12, Y15        \
	VFNMADD231PD im, Y13, Y14        \
	VFMADD231PD  re, Y13, Y15        \
	VMOVUPD      Y14, (DI)offset     \
	VMOVUPD      Y15, 32(DI)offset

TEXT ·radix2(SB), NOSPLIT, $0-24
	START

butterfly:
	VMOVUPD (SI), Y0
	VMOVUPD 32(SI), Y1
	LOAD(SI, (R8*1), Y2, Y3)
	FOLD(Y0, Y2, Y8)
	FOLD(Y1, Y3, Y8)
	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	TWIDDLE(Y2, Y3, 0, (DX), (R9*1))
	NEXT(R9, $16)
	RET

TEXT ·radix4(SB), NOSPLIT, $0-24
	START
	LEAQ (R8)(R8*2), R10
	LEAQ (R9)(R9*2), R11

butterfly:
	VMOVUPD (SI), Y0
	VMOVUPD 32(SI), Y1
	LOAD(SI, (R8*1), Y2, Y3)
	LOAD(SI, (R8*2), Y4, Y5)
	LOAD(SI, (R10*1), Y6, Y7)
	FOLD(Y0, Y4, Y8)
	FOLD(Y1, Y5, Y8)
	FOLD(Y2, Y6, Y8)
	FOLD(Y3, Y7, Y8)
	FOLD(Y0, Y2, Y8)
	FOLD(Y1, Y3, Y8)
	FOLD(Y4, Y7, Y8)
	FOLD(Y5, Y6, Y8)
	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	TWIDDLE(Y4, Y6, 0, (DX), (R9*1))
	TWIDDLE(Y2, Y3, 16, (DX), (R9*2))
	TWIDDLE(Y7, Y5, 32, (DX), (R11*1))
	NEXT(R11, $48)
	RET

// WEIGH applies an instruction to both parts of a cell, with the number at offset in the roots.
#define WEIGH(INSTRUCTION, offset, re, im, toRe, toIm) \
	VBROADCASTSD offset(AX), Y12 \
	INSTRUCTION  re, Y12, toRe   \
	INSTRUCTION  im, Y12, toIm

// MIRROR writes outputs k and radix-k, which are c + ι s and c - ι s.
#define MIRROR(cRe, cIm, sRe, sIm, w, offset, otherW, otherOffset) \
	FOLD(cRe, sIm, Y12)                \
	FOLD(cIm, sRe, Y12)                \
	TWIDDLE(sIm, cIm, w, (DX), offset) \
	TWIDDLE(cRe, sRe, otherW, (DX), otherOffset)

TEXT ·radix3(SB), NOSPLIT, $0-24
	START
	MOVQ pass_roots(AX), AX
	LEAQ (R9)(R9*1), R11

butterfly:
	VMOVUPD (SI), Y0
	VMOVUPD 32(SI), Y1
	LOAD(SI, (R8*1), Y2, Y3)
	LOAD(SI, (R8*2), Y4, Y5)
	FOLD(Y2, Y4, Y12)
	FOLD(Y3, Y5, Y12)
	VADDPD  Y2, Y0, Y14
	VADDPD  Y3, Y1, Y15
	VMOVUPD Y14, (DI)
	VMOVUPD Y15, 32(DI)
	WEIGH(VFMADD231PD, 0, Y2, Y3, Y0, Y1)
	WEIGH(VMULPD, 8, Y4, Y5, Y4, Y5)
	MIRROR(Y0, Y1, Y4, Y5, 0, (R9*1), 16, (R9*2))
	NEXT(R11, $32)
	RET

TEXT ·radix5(SB), NOSPLIT, $0-24
	START
	MOVQ pass_roots(AX), AX
	LEAQ (R8)(R8*2), R10
	LEAQ (R9)(R9*2), R11
	LEAQ (R11)(R9*1), R12

butterfly:
	VMOVUPD (SI), Y0
	VMOVUPD 32(SI), Y1
	LOAD(SI, (R8*1), Y2, Y3)
	LOAD(SI, (R8*2), Y4, Y5)
	LOAD(SI, (R10*1), Y6, Y7)
	LOAD(SI, (R8*4), Y8, Y9)
	FOLD(Y2, Y8, Y12)
	FOLD(Y3, Y9, Y12)
	FOLD(Y4, Y6, Y12)
	FOLD(Y5, Y7, Y12)
	VADDPD  Y2, Y0, Y14
	VADDPD  Y3, Y1, Y15
	VADDPD  Y4, Y14, Y14
	VADDPD  Y5, Y15, Y15
	VMOVUPD Y14, (DI)
	VMOVUPD Y15, 32(DI)
	VMOVAPD Y0, Y10
	VMOVAPD Y1, Y11
	WEIGH(VFMADD231PD, 0, Y2, Y3, Y0, Y1)
	WEIGH(VFMADD231PD, 16, Y4, Y5, Y0, Y1)
	WEIGH(VFMADD231PD, 32, Y2, Y3, Y10, Y11)
	WEIGH(VFMADD231PD, 48, Y4, Y5, Y10, Y11)
	WEIGH(VMULPD, 8, Y8, Y9, Y2, Y3)
	WEIGH(VFMADD231PD, 24, Y6, Y7, Y2, Y3)
	WEIGH(VMULPD, 40, Y8, Y9, Y4, Y5)
	WEIGH(VFMADD231PD, 56, Y6, Y7, Y4, Y5)
	MIRROR(Y0, Y1, Y2, Y3, 0, (R9*1), 48, (R9*4))
	MIRROR(Y10, Y11, Y4, Y5, 16, (R9*2), 32, (R11*1))
	NEXT(R12, $64)
	RET

// Inputs j and radix-j are R10 and R11 bytes after the first, outputs k and radix-k are R12 and R13
// bytes after the first, and their twiddles are at R14 and R15. AX walks through the roots.
TEXT ·radixOdd(SB), NOSPLIT, $32-24
	START
	MOVQ  pass_roots(AX), R10
	MOVQ  R10, roots-8(SP)
	MOVQ  pass_radix(AX), R10
	DECQ  R10
	MOVQ  R10, R11
	IMULQ R8, R11
	MOVQ  R11, lastInput-16(SP)
	MOVQ  R10, R11
	IMULQ R9, R11
	MOVQ  R11, lastOutput-24(SP)
	SHLQ  $4, R10
	MOVQ  R10, twiddles-32(SP)

butterfly:
	MOVQ roots-8(SP), AX
	MOVQ R9, R12
	MOVQ lastOutput-24(SP), R13
	MOVQ DX, R14
	MOVQ twiddles-32(SP), R15
	LEAQ -16(DX)(R15*1), R15

outputs:
	VMOVUPD (SI), Y0
	VMOVUPD 32(SI), Y1
	VMOVAPD Y0, Y2
	VMOVAPD Y1, Y3
	VXORPD  Y4, Y4, Y4
	VXORPD  Y5, Y5, Y5
	MOVQ    R8, R10
	MOVQ    lastInput-16(SP), R11

inputs:
	LOAD(SI, (R10*1), Y6, Y7)
	LOAD(SI, (R11*1), Y8, Y9)
	FOLD(Y6, Y8, Y10)
	FOLD(Y7, Y9, Y10)
	VBROADCASTSD (AX), Y10
	VBROADCASTSD 8(AX), Y11
	VADDPD       Y6, Y0, Y0
	VADDPD       Y7, Y1, Y1
	VFMADD231PD  Y6, Y10, Y2
	VFMADD231PD  Y7, Y10, Y3
	VFMADD231PD  Y8, Y11, Y4
	VFMADD231PD  Y9, Y11, Y5
	ADDQ         $16, AX
	ADDQ         R8, R10
	SUBQ         R8, R11
	CMPQ         R10, R11
	JLT          inputs
	FOLD(Y2, Y5, Y10)
	FOLD(Y3, Y4, Y10)
	TWIDDLE(Y5, Y3, 0, (R14), (R12*1))
	TWIDDLE(Y2, Y4, 0, (R15), (R13*1))
	ADDQ         $16, R14
	SUBQ         $16, R15
	ADDQ         R9, R12
	SUBQ         R9, R13
	CMPQ         R12, R13
	JLT          outputs
	VMOVUPD      Y0, (DI)
	VMOVUPD      Y1, 32(DI)
	NEXT(lastOutput-24(SP), twiddles-32(SP))
	RET

// TERM adds to Y0 + ι Y1 the cell at x times the weight at w(DX).
#define TERM(x, w) \
	VMOVUPD      (x), Y2       \
	VMOVUPD      32(x), Y3     \
	VBROADCASTSD w(DX), Y4     \
	VBROADCASTSD (w+8)(DX), Y5 \
	VFMADD231PD  Y2, Y4, Y0    \
	VFMADD231PD  Y3, Y4, Y1    \
	VFNMADD231PD Y3, Y5, Y0    \
	VFMADD231PD  Y2, Y5, Y1

TEXT ·mixVectors(SB), NOSPLIT, $0-72
	MOVQ n+0(FP), CX
	MOVQ dst+8(FP), DI
	MOVQ a+16(FP), SI
	MOVQ b+24(FP), BX
	MOVQ w+32(FP), DX
	MOVQ dstStep+40(FP), R8
	MOVQ aStep+48(FP), R9
	MOVQ bStep+56(FP), R10
	MOVQ wStep+64(FP), R11
	SHLQ $5, R11

next:
	VXORPD  X0, X0, X0
	VXORPD  X1, X1, X1
	TERM(SI, weights_a)
	TERM(BX, weights_b)
	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	LEAQ    (DI)(R8*8), DI
	LEAQ    (SI)(R9*8), SI
	LEAQ    (BX)(R10*8), BX
	ADDQ    R11, DX
	DECQ    CX
	JNZ     next
	VZEROUPPER
	RET

TEXT ·mulVectors(SB), NOSPLIT, $0-65
	MOVQ         n+0(FP), CX
	MOVQ         toRe+8(FP), SI
	MOVQ         toIm+16(FP), DI
	MOVQ         re+24(FP), R8
	MOVQ         im+32(FP), R9
	MOVQ         byRe+40(FP), R10
	MOVQ         byIm+48(FP), R11
	MOVQ         step+56(FP), DX
	XORQ         BX, BX
	MOVBLZX      conjugate+64(FP), AX
	SHLQ         $63, AX
	VMOVQ        AX, X6
	VBROADCASTSD X6, Y6               // the sign bit, or 0
	XORQ         AX, AX

next:
	VMOVUPD      (R8)(BX*8), Y0
	VMOVUPD      (R9)(BX*8), Y1
	VMOVUPD      (R10)(AX*8), Y2
	VXORPD       (R11)(AX*8), Y6, Y3
	VMULPD       Y0, Y2, Y4
	VMULPD       Y1, Y2, Y5
	VFNMADD231PD Y1, Y3, Y4
	VFMADD231PD  Y0, Y3, Y5
	VMOVUPD      Y4, (SI)(BX*8)
	VMOVUPD      Y5, (DI)(BX*8)
	ADDQ         DX, BX
	ADDQ         $4, AX
	CMPQ         AX, CX
	JLT          next
	VZEROUPPER
	RET
