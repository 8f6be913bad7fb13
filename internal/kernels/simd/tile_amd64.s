#include "go_asm.h"
#include "textflag.h"
#include "mask_amd64.h"

// Both kernels keep the tile in DI, the ends of its rows of A in R8-R13, and the row of B in SI.
// AX rises to zero in steps of BX, the distance between columns of A.

// NEXT_ROW points reg at row i of A, or at the row before if the tile has no such row.
#define NEXT_ROW(i, before, reg) \
	LEAQ    (before)(DX*8), reg \
	CMPQ    CX, $i              \
	CMOVQLE before, reg

#define START \
	MOVQ  tile_aCol(DI), BX  \
	SHLQ  $3, BX             \
	MOVQ  tile_depth(DI), AX \
	IMULQ BX, AX             \
	MOVQ  tile_a(DI), R8     \
	ADDQ  AX, R8             \
	NEGQ  AX                 \
	MOVQ  tile_aRow(DI), DX  \
	MOVQ  tile_rows(DI), CX  \
	NEXT_ROW(1, R8, R9)      \
	NEXT_ROW(2, R9, R10)     \
	NEXT_ROW(3, R10, R11)    \
	NEXT_ROW(4, R11, R12)    \
	NEXT_ROW(5, R12, R13)    \
	MOVQ  tile_c(DI), SI     \
	MOVQ  tile_cRow(DI), DX

#define START_B \
	MOVQ tile_b(DI), SI \
	MOVQ tile_bRow(DI), DX

#define START_C \
	MOVQ    tile_c(DI), SI    \
	MOVQ    tile_cRow(DI), DX \
	MOVQ    tile_rows(DI), BX \
	MOVBLZX tile_add(DI), AX  \
	NEGQ    AX

// END_ROW moves to the next row of C, or ends the kernel.
#define END_ROW \
	LEAQ (SI)(DX*8), SI \
	DECQ BX             \
	JZ   done

#define ROWS8(WORK) \
	WORK(R8, Y0, Y1)  \
	WORK(R9, Y2, Y3)  \
	WORK(R10, Y4, Y5) \
	WORK(R11, Y6, Y7) \
	WORK(R12, Y8, Y9) \
	WORK(R13, Y10, Y11)

#define CLEAR8(row, c0, c1) \
	PREFETCHT0 (SI)           \
	PREFETCHT0 56(SI)         \
	LEAQ       (SI)(DX*8), SI \
	VXORPD     c0, c0, c0     \
	VXORPD     c1, c1, c1

#define HALF_STEP8(row, c0, c1) \
	VBROADCASTSD (row)(AX*1), Y14 \
	VFMADD231PD  Y12, Y14, c0

#define STEP8(row, c0, c1) \
	HALF_STEP8(row, c0, c1) \
	VFMADD231PD Y13, Y14, c1

#define ADD8(row, c0, c1) \
	VFMADD213PD (SI), Y15, c0   \
	VFMADD213PD 32(SI), Y15, c1 \
	VMOVUPD     c0, (SI)        \
	VMOVUPD     c1, 32(SI)      \
	END_ROW

#define SET8(row, c0, c1) \
	VFMADD213PD Y14, Y15, c0 \
	VFMADD213PD Y14, Y15, c1 \
	VMOVUPD     c0, (SI)     \
	VMOVUPD     c1, 32(SI)   \
	END_ROW

// PUT1 stores one lane in C if its bit of R9 is set, and else at R11. A masked store would be many times
// slower on some processors.
#define PUT1(bit, MOVE, lanes, offset) \
	MOVQ    R11, R10 \
	TESTB   $bit, R9 \
	CMOVQNE SI, R10  \
	MOVE    lanes, offset(R10)

// CX and R8 point at the masks of the edge and of the triangle. Y12 is all ones if C is to be read.
#define EDGE4(offset, sum) \
	VMOVDQU      offset(CX), Y13      \
	VANDPD       offset(R8), Y13, Y13 \
	VANDPD       Y12, Y13, Y14        \
	VMASKMOVPD   offset(SI), Y14, Y14 \
	VFMADD231PD  sum, Y15, Y14        \
	VMOVMSKPD    Y13, R9              \
	VEXTRACTF128 $1, Y14, X13         \
	PUT1(1, VMOVSD, X14, offset)      \
	PUT1(2, VMOVHPD, X14, offset+8)   \
	PUT1(4, VMOVSD, X13, offset+16)   \
	PUT1(8, VMOVHPD, X13, offset+24)

#define HALF_EDGE8(row, c0, c1) \
	EDGE4(0, c0) \
	SUBQ $8, R8  \
	END_ROW

#define EDGE8(row, c0, c1) \
	EDGE4(32, c1) \
	HALF_EDGE8(row, c0, c1)

TEXT ·tile8(SB), NOSPLIT, $64-8
	MOVQ         t+0(FP), DI
	START
	ROWS8(CLEAR8)
	VBROADCASTSD tile_alpha(DI), Y15
	MOVQ         tile_cols(DI), DX
	MASK(DX, CX)
	CMPQ         DX, $-8
	JNE          edge
	MOVQ         tile_ahead(DI), R14
	START_B
	PCALIGN      $32

step:
	VMOVUPD    (SI), Y12
	VMOVUPD    32(SI), Y13
	PREFETCHT0 (SI)(R14*8)
	ROWS8(STEP8)
	LEAQ       (SI)(DX*8), SI
	ADDQ       BX, AX
	JNZ        step

	MOVQ    tile_triangle(DI), R9
	TESTQ   R9, R9
	JNZ     masked
	START_C
	JZ      set
	ROWS8(ADD8)

set:
	VXORPD Y14, Y14, Y14
	ROWS8(SET8)

edge:
	VMOVDQU (CX), Y13
	CMPQ    DX, $-4
	START_B
	JLT     edgeStep

halfStep:
	VMASKMOVPD (SI), Y13, Y12
	ROWS8(HALF_STEP8)
	LEAQ       (SI)(DX*8), SI
	ADDQ       BX, AX
	JNZ        halfStep
	JMP        summed

edgeStep:
	VMOVUPD    (SI), Y12
	VMOVDQU    32(CX), Y13
	VMASKMOVPD 32(SI), Y13, Y13
	ROWS8(STEP8)
	LEAQ       (SI)(DX*8), SI
	ADDQ       BX, AX
	JNZ        edgeStep

summed:
	MOVQ  tile_triangle(DI), R9
	TESTQ R9, R9
	JNZ   masked
	MOVQ  $8, R9                // every row keeps every column

masked:
	LEAQ         ·masks(SB), R8
	LEAQ         (R8)(R9*8), R8
	LEAQ         spare-64(SP), R11
	START_C
	VMOVQ        AX, X12
	VBROADCASTSD X12, Y12
	CMPQ         tile_cols(DI), $4
	JLE          half
	ROWS8(EDGE8)

half:
	ROWS8(HALF_EDGE8)

done:
	VZEROUPPER
	RET

#define ROWS32(WORK) \
	WORK(R8, Z0, Z1, Z2, Z3)      \
	WORK(R9, Z4, Z5, Z6, Z7)      \
	WORK(R10, Z8, Z9, Z10, Z11)   \
	WORK(R11, Z12, Z13, Z14, Z15) \
	WORK(R12, Z16, Z17, Z18, Z19) \
	WORK(R13, Z20, Z21, Z22, Z23)

#define CLEAR32(row, c0, c1, c2, c3) \
	PREFETCHT0 (SI)           \
	PREFETCHT0 64(SI)         \
	PREFETCHT0 128(SI)        \
	PREFETCHT0 192(SI)        \
	PREFETCHT0 248(SI)        \
	LEAQ       (SI)(DX*8), SI \
	VPXORQ     c0, c0, c0     \
	VPXORQ     c1, c1, c1     \
	VPXORQ     c2, c2, c2     \
	VPXORQ     c3, c3, c3

// LOADn reads a row of B in n registers. K1 selects the columns of the last.
#define LOAD1 VMOVUPD.Z (SI), K1, Z24
#define LOAD2 VMOVUPD (SI), Z24; VMOVUPD.Z 64(SI), K1, Z25
#define LOAD3 VMOVUPD (SI), Z24; VMOVUPD 64(SI), Z25; VMOVUPD.Z 128(SI), K1, Z26
#define LOAD4 VMOVUPD (SI), Z24; VMOVUPD 64(SI), Z25; VMOVUPD 128(SI), Z26; VMOVUPD.Z 192(SI), K1, Z27

#define STEP1(row, c0, c1, c2, c3) VBROADCASTSD (row)(AX*1), Z28; VFMADD231PD Z24, Z28, c0
#define STEP2(row, c0, c1, c2, c3) STEP1(row, c0, c1, c2, c3); VFMADD231PD Z25, Z28, c1
#define STEP3(row, c0, c1, c2, c3) STEP2(row, c0, c1, c2, c3); VFMADD231PD Z26, Z28, c2
#define STEP4(row, c0, c1, c2, c3) STEP3(row, c0, c1, c2, c3); VFMADD231PD Z27, Z28, c3

// R8 has the columns that this row keeps, and K3 is all ones if C is to be read.
#define PUT(offset, sum) \
	KMOVW       R8, K1              \
	SHRQ        $8, R8              \
	KANDW       K1, K3, K2          \
	VMOVUPD.Z   offset(SI), K2, Z24 \
	VFMADD213PD Z24, Z28, sum       \
	VMOVUPD     sum, K1, offset(SI)

// R9 has the columns of the tile, and R10 those of the triangle.
#define START_ROW \
	MOVQ R10, R8 \
	SHRQ $16, R8 \
	ANDQ R9, R8  \
	SHLQ $1, R10

#define STORE1(row, c0, c1, c2, c3) START_ROW; PUT(0, c0); END_ROW
#define STORE2(row, c0, c1, c2, c3) START_ROW; PUT(0, c0); PUT(64, c1); END_ROW
#define STORE3(row, c0, c1, c2, c3) START_ROW; PUT(0, c0); PUT(64, c1); PUT(128, c2); END_ROW
#define STORE4(row, c0, c1, c2, c3) START_ROW; PUT(0, c0); PUT(64, c1); PUT(128, c2); PUT(192, c3); END_ROW

#define TILE32(step, LOAD, STEP, STORE) \
	PCALIGN      $32                 \
step:                                \
	LOAD                             \
	ROWS32(STEP)                     \
	LEAQ         (SI)(DX*8), SI      \
	ADDQ         BX, AX              \
	JNZ          step                \
	START_C                          \
	KMOVW        AX, K3              \
	MOVQ         $-1, R9             \
	SHLQ         CX, R9              \
	NOTQ         R9                  \
	MOVQ         tile_skipped(DI), R10  \
	NOTQ         R10                 \
	VBROADCASTSD tile_alpha(DI), Z28 \
	ROWS32(STORE)                    \
	JMP          done

TEXT ·tile32(SB), NOSPLIT, $0-8
	MOVQ  t+0(FP), DI
	MOVQ  tile_cols(DI), CX
	NEGQ  CX
	ANDQ  $7, CX
	MOVQ  $255, AX
	SHRQ  CX, AX
	KMOVW AX, K1
	START
	ROWS32(CLEAR32)
	START_B
	MOVQ  tile_cols(DI), CX
	CMPQ  CX, $24
	JGT   four
	CMPQ  CX, $16
	JGT   three
	CMPQ  CX, $8
	JGT   two
	TILE32(one, LOAD1, STEP1, STORE1)
	TILE32(two, LOAD2, STEP2, STORE2)
	TILE32(three, LOAD3, STEP3, STORE3)
	TILE32(four, LOAD4, STEP4, STORE4)

done:
	VZEROUPPER
	RET
