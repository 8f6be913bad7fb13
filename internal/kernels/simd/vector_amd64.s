#include "textflag.h"
#include "mask_amd64.h"

// UNTIL jumps to label once fewer than step of the CX numbers are left after the first AX.
#define UNTIL(step, label) \
	LEAQ step(AX), DX \
	CMPQ DX, CX       \
	JGT  label

#define DOT(offset, sum) \
	VMOVUPD     offset(SI)(AX*8), Y4 \
	VFMADD231PD offset(DI)(AX*8), Y4, sum

TEXT ·dot(SB), NOSPLIT, $0-56
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	MOVQ   y_base+24(FP), DI
	XORQ   AX, AX
	VXORPD X0, X0, X0
	UNTIL(4, one)
	VXORPD X1, X1, X1
	VXORPD X2, X2, X2
	VXORPD X3, X3, X3

sixteen:
	UNTIL(16, four)
	DOT(0, Y0)
	DOT(32, Y1)
	DOT(64, Y2)
	DOT(96, Y3)
	MOVQ DX, AX
	JMP  sixteen

four:
	UNTIL(4, sum)
	DOT(0, Y0)
	MOVQ DX, AX
	JMP  four

sum:
	VADDPD       Y1, Y0, Y0
	VADDPD       Y3, Y2, Y2
	VADDPD       Y2, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPD       X1, X0, X0
	VUNPCKHPD    X0, X0, X1
	VADDSD       X1, X0, X0
	VZEROUPPER

one:
	UNTIL(1, done)
	VMOVSD      (SI)(AX*8), X4
	VFMADD231SD (DI)(AX*8), X4, X0
	MOVQ        DX, AX
	JMP         one

done:
	VMOVSD X0, ret+48(FP)
	RET

// EACH applies VECTOR or SCALAR to each of CX numbers.
#define EACH(VECTOR, SCALAR) \
	XORQ AX, AX      \
sixteen:             \
	UNTIL(16, four)  \
	VECTOR(0)        \
	VECTOR(32)       \
	VECTOR(64)       \
	VECTOR(96)       \
	MOVQ DX, AX      \
	JMP  sixteen     \
four:                \
	UNTIL(4, one)    \
	VECTOR(0)        \
	MOVQ DX, AX      \
	JMP  four        \
one:                 \
	UNTIL(1, done)   \
	SCALAR           \
	MOVQ DX, AX      \
	JMP  one         \
done:

#define AXPY4(offset) \
	VMOVUPD     offset(SI)(AX*8), Y1     \
	VFMADD213PD offset(DI)(AX*8), Y0, Y1 \
	VMOVUPD     Y1, offset(DI)(AX*8)

#define AXPY1 \
	VMOVSD      (SI)(AX*8), X1     \
	VFMADD213SD (DI)(AX*8), X0, X1 \
	VMOVSD      X1, (DI)(AX*8)

TEXT ·axpy(SB), NOSPLIT, $0-56
	VBROADCASTSD alpha+0(FP), Y0
	MOVQ         x_base+8(FP), SI
	MOVQ         x_len+16(FP), CX
	MOVQ         y_base+32(FP), DI
	EACH(AXPY4, AXPY1)
	VZEROUPPER
	RET

#define SCALE4(offset) \
	VMULPD  offset(DI)(AX*8), Y0, Y1 \
	VMOVUPD Y1, offset(DI)(AX*8)

#define SCALE1 \
	VMULSD (DI)(AX*8), X0, X1 \
	VMOVSD X1, (DI)(AX*8)

TEXT ·scale(SB), NOSPLIT, $0-32
	VBROADCASTSD alpha+0(FP), Y0
	MOVQ         x_base+8(FP), DI
	MOVQ         x_len+16(FP), CX
	EACH(SCALE4, SCALE1)
	VZEROUPPER
	RET

#define MUL4(offset) \
	VMOVUPD offset(SI)(AX*8), Y1     \
	VMULPD  offset(BX)(AX*8), Y1, Y1 \
	VMOVUPD Y1, offset(DI)(AX*8)

#define MUL1 \
	VMOVSD (SI)(AX*8), X1     \
	VMULSD (BX)(AX*8), X1, X1 \
	VMOVSD X1, (DI)(AX*8)

TEXT ·mul(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ x_base+24(FP), SI
	MOVQ y_base+48(FP), BX
	EACH(MUL4, MUL1)
	VZEROUPPER
	RET

#define COPY4(offset) \
	VMOVUPD offset(SI)(AX*8), Y1 \
	VMOVUPD Y1, offset(DI)(AX*8)

#define COPY1 \
	VMOVSD (SI)(AX*8), X1 \
	VMOVSD X1, (DI)(AX*8)

TEXT ·copyBlock(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ dstStride+8(FP), R8
	MOVQ src+16(FP), SI
	MOVQ srcStride+24(FP), R9
	MOVQ rows+32(FP), BX
	MOVQ cols+40(FP), CX
	CMPQ CX, $8
	JEQ  strip
	CMPQ CX, $4
	JEQ  narrow

row:
	EACH(COPY4, COPY1)
	LEAQ (DI)(R8*8), DI
	LEAQ (SI)(R9*8), SI
	DECQ BX
	JNZ  row
	VZEROUPPER
	RET

	// Most blocks are 8 or 4 wide. So short a loop keeps many cache misses in flight.
strip:
	VMOVUPD (SI), Y0
	VMOVUPD 32(SI), Y1
	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	LEAQ    (DI)(R8*8), DI
	LEAQ    (SI)(R9*8), SI
	DECQ    BX
	JNZ     strip
	VZEROUPPER
	RET

narrow:
	VMOVUPD (SI), Y0
	VMOVUPD Y0, (DI)
	LEAQ    (DI)(R8*8), DI
	LEAQ    (SI)(R9*8), SI
	DECQ    BX
	JNZ     narrow
	VZEROUPPER
	RET

// TURN makes two rows at R11 of two columns of the four rows at R10.
#define TURN(offset) \
	VMOVUPD     offset(R10), X0                 \
	VMOVUPD     offset(R10)(R9*1), X1           \
	VINSERTF128 $1, offset(R10)(R9*2), Y0, Y0   \
	VINSERTF128 $1, offset(R10)(R12*1), Y1, Y1  \
	VUNPCKLPD   Y1, Y0, Y2                      \
	VUNPCKHPD   Y1, Y0, Y3                      \
	VMOVUPD     Y2, (R11)                       \
	VMOVUPD     Y3, (R11)(R8*1)                 \
	LEAQ        (R11)(R8*2), R11

TEXT ·transposeFours(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ dstStride+8(FP), R8
	MOVQ src+16(FP), SI
	MOVQ srcStride+24(FP), R9
	MOVQ rows+32(FP), BX
	SHLQ $3, R8
	SHLQ $3, R9
	LEAQ (R9)(R9*2), R12

rows:
	MOVQ SI, R10
	MOVQ DI, R11
	MOVQ cols+40(FP), CX

square:
	TURN(0)
	TURN(16)
	ADDQ $32, R10
	SUBQ $4, CX
	JGT  square
	LEAQ (SI)(R9*4), SI
	ADDQ $32, DI
	SUBQ $4, BX
	JGT  rows
	VZEROUPPER
	RET

// The loops over four rows share these registers:
//
//	R8-R11   the rows          Y0-Y3    their dot products with the vector at SI
//	BX       their stride      Y4-Y7    their weights in the sum that is added at DI
//	AX, CX   column, columns   Y8-Y11   four columns of them
//	Y14      the tail's mask   Y15      alpha

#define LOAD(address, reg) VMOVUPD address, reg
#define STORE(reg, address) VMOVUPD reg, address
#define LOAD_TAIL(address, reg) VMASKMOVPD address, Y14, reg
#define STORE_TAIL(reg, address) VMASKMOVPD reg, Y14, address

#define START \
	SHLQ    $3, BX \
	MOVQ    CX, AX \
	ANDQ    $3, AX \
	MASK(AX, DX)   \
	VMOVDQU (DX), Y14

#define DOTS(GET, PUT) \
	GET((SI)(AX*8), Y12)     \
	VFMADD231PD Y8, Y12, Y0  \
	VFMADD231PD Y9, Y12, Y1  \
	VFMADD231PD Y10, Y12, Y2 \
	VFMADD231PD Y11, Y12, Y3

#define ADDS(GET, PUT) \
	GET((DI)(AX*8), Y13)     \
	VFMADD231PD Y8, Y4, Y13  \
	VFMADD231PD Y9, Y5, Y13  \
	VFMADD231PD Y10, Y6, Y13 \
	VFMADD231PD Y11, Y7, Y13 \
	PUT(Y13, (DI)(AX*8))

#define BOTH(GET, PUT) \
	DOTS(GET, PUT) \
	ADDS(GET, PUT)

#define COLUMNS(GET) \
	GET((R8)(AX*8), Y8)   \
	GET((R9)(AX*8), Y9)   \
	GET((R10)(AX*8), Y10) \
	GET((R11)(AX*8), Y11)

// SWEEP does WORK along the four rows from R8, and leaves R8 at the next row. It asks meanwhile for
// what lies four times lead bytes ahead: the next four rows, if lead is BX.
#define SWEEP(WORK, lead) \
	LEAQ (R8)(BX*1), R9         \
	LEAQ (R8)(BX*2), R10        \
	LEAQ (R9)(BX*2), R11        \
	XORQ AX, AX                 \
eight:                          \
	UNTIL(8, four)              \
	MOVQ lead, R14              \
	LEAQ (R14)(AX*2), R14       \
	PREFETCHT0 (R8)(R14*4)      \
	PREFETCHT0 (R9)(R14*4)      \
	PREFETCHT0 (R10)(R14*4)     \
	PREFETCHT0 (R11)(R14*4)     \
	COLUMNS(LOAD)               \
	WORK(LOAD, STORE)           \
	ADDQ $4, AX                 \
	COLUMNS(LOAD)               \
	WORK(LOAD, STORE)           \
	MOVQ DX, AX                 \
	JMP  eight                  \
four:                           \
	UNTIL(4, tail)              \
	COLUMNS(LOAD)               \
	WORK(LOAD, STORE)           \
	MOVQ DX, AX                 \
tail:                           \
	UNTIL(1, swept)             \
	COLUMNS(LOAD_TAIL)          \
	WORK(LOAD_TAIL, STORE_TAIL) \
swept:                          \
	LEAQ (R8)(BX*4), R8

#define CLEAR_DOTS \
	VXORPD X0, X0, X0 \
	VXORPD X1, X1, X1 \
	VXORPD X2, X2, X2 \
	VXORPD X3, X3, X3

#define ADD_DOTS(y) \
	VHADDPD     Y1, Y0, Y0        \
	VHADDPD     Y3, Y2, Y2        \
	VPERM2F128  $0x21, Y2, Y0, Y1 \
	VBLENDPD    $12, Y2, Y0, Y0   \
	VADDPD      Y1, Y0, Y0        \
	VFMADD213PD (y), Y15, Y0      \
	VMOVUPD     Y0, (y)

#define WEIGHTS(x) \
	VMULPD  (x), Y15, Y7  \
	VPERMPD $0x00, Y7, Y4 \
	VPERMPD $0x55, Y7, Y5 \
	VPERMPD $0xaa, Y7, Y6 \
	VPERMPD $0xff, Y7, Y7

TEXT ·dotRows(SB), NOSPLIT, $0-56
	MOVQ         a+0(FP), R8
	MOVQ         stride+8(FP), BX
	MOVQ         rows+16(FP), R12
	MOVQ         cols+24(FP), CX
	VBROADCASTSD alpha+32(FP), Y15
	MOVQ         x+40(FP), SI
	MOVQ         y+48(FP), DI
	START

rows:
	CLEAR_DOTS
	SWEEP(DOTS, BX)
	ADD_DOTS(DI)
	ADDQ $32, DI
	SUBQ $4, R12
	JGT  rows
	VZEROUPPER
	RET

TEXT ·addRows(SB), NOSPLIT, $0-56
	MOVQ         a+0(FP), R8
	MOVQ         stride+8(FP), BX
	MOVQ         rows+16(FP), R12
	MOVQ         cols+24(FP), CX
	VBROADCASTSD alpha+32(FP), Y15
	MOVQ         x+40(FP), SI
	MOVQ         y+48(FP), DI
	START

rows:
	WEIGHTS(SI)
	SWEEP(ADDS, BX)
	ADDQ $32, SI
	SUBQ $4, R12
	JGT  rows
	VZEROUPPER
	RET

// SHORT_ROW adds the row at R8, times a weight, to four sums. Y12-Y15 mask its columns.
#define SHORT_ROW(weight, s0, s1, s2, s3) \
	PREFETCHT0   1024(R8)          \
	VBROADCASTSD weight, Y8        \
	VMASKMOVPD   (R8), Y12, Y9     \
	VMASKMOVPD   32(R8), Y13, Y10  \
	VFMADD231PD  Y9, Y8, s0        \
	VFMADD231PD  Y10, Y8, s1       \
	VMASKMOVPD   64(R8), Y14, Y9   \
	VMASKMOVPD   96(R8), Y15, Y10  \
	VFMADD231PD  Y9, Y8, s2        \
	VFMADD231PD  Y10, Y8, s3       \
	LEAQ         (R8)(BX*8), R8

#define SHORT_SUM(offset, mask, even, odd) \
	VADDPD      odd, even, even      \
	VMASKMOVPD  offset(DI), mask, Y9 \
	VFMADD231PD even, Y8, Y9         \
	VMASKMOVPD  Y9, mask, offset(DI)

TEXT ·addShortRows(SB), NOSPLIT, $0-56
	MOVQ    a+0(FP), R8
	MOVQ    stride+8(FP), BX
	MOVQ    rows+16(FP), R12
	MOVQ    cols+24(FP), CX
	MOVQ    x+40(FP), SI
	MOVQ    y+48(FP), DI
	MASK(CX, DX)
	VZEROALL
	VMOVDQU (DX), Y12
	VMOVDQU 32(DX), Y13
	VMOVDQU 64(DX), Y14
	VMOVDQU 96(DX), Y15

rows:
	SHORT_ROW((SI), Y0, Y1, Y2, Y3)
	SHORT_ROW(8(SI), Y4, Y5, Y6, Y7)
	ADDQ         $16, SI
	SUBQ         $2, R12
	JGT          rows
	VBROADCASTSD alpha+32(FP), Y8
	SHORT_SUM(0, Y12, Y0, Y4)
	SHORT_SUM(32, Y13, Y1, Y5)
	SHORT_SUM(64, Y14, Y2, Y6)
	SHORT_SUM(96, Y15, Y3, Y7)
	VZEROUPPER
	RET

TEXT ·dotAndAddRows(SB), NOSPLIT, $0-64
	MOVQ         a+0(FP), R8
	MOVQ         stride+8(FP), BX
	MOVQ         cols+16(FP), CX
	VBROADCASTSD alpha+24(FP), Y15
	MOVQ         x+32(FP), SI
	MOVQ         y+40(FP), DI
	MOVQ         xRows+48(FP), R12
	MOVQ         yRows+56(FP), R13
	START
	CLEAR_DOTS
	WEIGHTS(R12)
	SWEEP(BOTH, BX)
	ADD_DOTS(R13)
	VZEROUPPER
	RET

// LAGGING is DOTS, and ADDS on the four rows before. R15 is the negative of BX. Its sweep asks only a little
// ahead, since four more rows would drive those eight out of the first cache.
#define LAGGING(GET, PUT) \
	DOTS(GET, PUT)         \
	LEAQ (R15)(AX*2), R14  \
	GET((R8)(R14*4), Y8)   \
	GET((R9)(R14*4), Y9)   \
	GET((R10)(R14*4), Y10) \
	GET((R11)(R14*4), Y11) \
	ADDS(GET, PUT)

TEXT ·dotRowsAddLast(SB), NOSPLIT, $0-56
	MOVQ         a+0(FP), R8
	MOVQ         stride+8(FP), BX
	MOVQ         rows+16(FP), R12
	MOVQ         cols+24(FP), CX
	MOVQ         x+32(FP), SI
	MOVQ         y+40(FP), R13
	MOVQ         z+48(FP), DI
	MOVQ         $0x3ff0000000000000, AX
	VMOVQ        AX, X15
	VBROADCASTSD X15, Y15
	START
	MOVQ         BX, R15
	NEGQ         R15

rows:
	CLEAR_DOTS
	WEIGHTS(R13)
	SWEEP(LAGGING, $128)
	ADDQ $32, R13
	ADD_DOTS(R13)
	SUBQ $4, R12
	JGT  rows
	VZEROUPPER
	RET

// PANEL_ROW does WORK on the eight vectors of a row of a panel.
#define PANEL_ROW(WORK) \
	WORK(0, Y0)   \
	WORK(32, Y1)  \
	WORK(64, Y2)  \
	WORK(96, Y3)  \
	WORK(128, Y4) \
	WORK(160, Y5) \
	WORK(192, Y6) \
	WORK(224, Y7)

#define BEFORE(offset, reg) VMULPD offset(DI), Y8, reg
#define TERM(offset, reg) VFMADD231PD offset(SI), Y8, reg
#define AFTER(offset, reg) \
	VMULPD  Y8, reg, reg \
	VMOVUPD reg, offset(DI)

TEXT ·combineRows(SB), NOSPLIT, $0-56
	MOVQ         x+0(FP), DI
	VBROADCASTSD before+8(FP), Y8
	MOVQ         rows+24(FP), SI
	MOVQ         weights+32(FP), AX
	MOVQ         weightStride+40(FP), BX
	MOVQ         count+48(FP), CX
	PANEL_ROW(BEFORE)

term:
	DECQ         CX
	JLT          done
	VBROADCASTSD (AX), Y8
	PANEL_ROW(TERM)
	ADDQ         $256, SI
	LEAQ         (AX)(BX*8), AX
	JMP          term

done:
	VBROADCASTSD after+16(FP), Y8
	PANEL_ROW(AFTER)
	VZEROUPPER
	RET
