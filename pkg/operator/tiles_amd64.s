#include "go_asm.h"
#include "textflag.h"

// Both products walk through the index at R9 and the values at R8. The vector that goes with the
// tile's rows is at DI, and the one that goes with its columns at SI.
#define START \
	MOVQ t+0(FP), AX         \
	MOVQ byRow+8(FP), DI     \
	MOVQ byCol+16(FP), SI    \
	MOVQ tile_index(AX), R9  \
	MOVQ tile_value(AX), R8  \
	MOVQ tile_groups(AX), CX \
	MOVQ tile_singles(AX), DX

// PLACES reads four indices.
#define PLACES(offset, base) \
	MOVQ    (offset)(base), R13 \
	MOVWLZX R13, R10            \
	MOVL    R13, R11            \
	SHRL    $16, R11            \
	SHRQ    $32, R13            \
	MOVWLZX R13, R12            \
	SHRL    $16, R13

// GATHER reads a vector at those places.
#define GATHER(vector, dst) \
	VMOVSD      (vector)(R10*8), X1     \
	VMOVHPD     (vector)(R11*8), X1, X1 \
	VMOVSD      (vector)(R12*8), X2     \
	VMOVHPD     (vector)(R13*8), X2, X2 \
	VINSERTF128 $1, X2, Y1, dst

// ADD adds four terms, of which low is the first two, to a vector at those places, which may be the same.
#define ADD(terms, low, vector) \
	VEXTRACTF128 $1, terms, X4            \
	VUNPCKHPD    low, low, X5             \
	VUNPCKHPD    X4, X4, X6               \
	VADDSD       (vector)(R10*8), low, X3 \
	VMOVSD       X3, (vector)(R10*8)      \
	VADDSD       (vector)(R11*8), X5, X5  \
	VMOVSD       X5, (vector)(R11*8)      \
	VADDSD       (vector)(R12*8), X4, X4  \
	VMOVSD       X4, (vector)(R12*8)      \
	VADDSD       (vector)(R13*8), X6, X6  \
	VMOVSD       X6, (vector)(R13*8)

// AHEAD asks for the index of later groups.
#define AHEAD \
	PREFETCHT0 1024(R9) \
	PREFETCHT0 1088(R9)

// NEXT moves on by one entry of each row of a group.
#define NEXT \
	PREFETCHT0 2048(R8) \
	ADDQ       $16, R9  \
	ADDQ       $64, R8  \
	DECQ       BX       \
	JNZ        step

// SINGLES adds each single entry's term, whose row is in R10 and column in R11, and returns.
#define SINGLES(from, to) \
singles:                         \
	VZEROUPPER                   \
	XORQ        AX, AX           \
	JMP         more             \
	PCALIGN     $32              \
single:                          \
	MOVWLZX     (R9)(AX*4), R10  \
	MOVWLZX     2(R9)(AX*4), R11 \
	VMOVSD      (R8)(AX*8), X0   \
	VMULSD      from, X0, X0     \
	VADDSD      to, X0, X0       \
	VMOVSD      X0, to           \
	PREFETCHT0  2048(R8)(AX*8)    \
	PREFETCHT0  1024(R9)(AX*4)   \
	INCQ        AX               \
more:                            \
	CMPQ        AX, DX           \
	JLT         single           \
	RET

TEXT ·applyTile(SB), NOSPLIT, $0-24
	START

group:
	DECQ    CX
	JLT     singles
	AHEAD
	MOVQ    R9, AX
	MOVWLZX (R9), BX
	ADDQ    $18, R9
	VXORPD  X7, X7, X7
	VXORPD  X8, X8, X8
	PCALIGN $32

step:
	PLACES(0, R9)
	GATHER(SI, Y1)
	VFMADD231PD (R8), Y1, Y7
	PLACES(8, R9)
	GATHER(SI, Y1)
	VFMADD231PD 32(R8), Y1, Y8
	NEXT
	PLACES(2, AX)
	ADD(Y7, X7, DI)
	PLACES(10, AX)
	ADD(Y8, X8, DI)
	JMP         group
	SINGLES((SI)(R11*8), (DI)(R10*8))

TEXT ·adjointTile(SB), NOSPLIT, $0-24
	START

group:
	DECQ    CX
	JLT     singles
	AHEAD
	MOVWLZX (R9), BX
	PLACES(2, R9)
	GATHER(DI, Y7)
	PLACES(10, R9)
	GATHER(DI, Y8)
	ADDQ    $18, R9
	PCALIGN $32

step:
	PLACES(0, R9)
	VMULPD (R8), Y7, Y0
	ADD(Y0, X0, SI)
	PLACES(8, R9)
	VMULPD 32(R8), Y8, Y0
	ADD(Y0, X0, SI)
	NEXT
	JMP    group
	SINGLES((DI)(R10*8), (SI)(R11*8))
