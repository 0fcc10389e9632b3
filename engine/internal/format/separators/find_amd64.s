#include "go_asm.h"
#include "textflag.h"

// SPLAT fills a vector with the low byte of AX.
#define SPLAT(y) \
	VMOVD        AX, X0; \
	VPBROADCASTB X0, y

// MATCH sets one bit of mask for each byte of Y0:Y1 that equals the bytes of y.
#define MATCH(y, mask) \
	VPCMPEQB  y, Y0, Y2; \
	VPCMPEQB  y, Y1, Y3; \
	VPMOVMSKB Y2, mask; \
	VPMOVMSKB Y3, AX; \
	SHLQ      $32, AX; \
	ORQ       AX, mask

// EMIT moves the lowest bit of R8 to slot i of DI. Past the last bit it writes
// rubbish, which the next block overwrites: that is cheaper than a branch.
#define EMIT(i) \
	TZCNTQ R8, AX; \
	BLSRQ  R8, R8; \
	ADDL   DX, AX; \
	MOVL   AX, (4*i)(DI)

// func findAVX2(blocks []byte, base uint32, delimiter, quote byte, out []uint32, t *tally) int
//
// SI block, CX end of the blocks, DX offset of the block, DI next slot, BX tally.
// R8 delimiters, R9 line feeds, R10 carriage returns, R11 quotes, R12 all four.
TEXT ·findAVX2(SB), NOSPLIT, $0-72
	MOVQ    blocks_base+0(FP), SI
	MOVQ    blocks_len+8(FP), CX
	ADDQ    SI, CX
	MOVL    base+24(FP), DX
	MOVQ    out_base+32(FP), DI
	MOVQ    t+56(FP), BX
	MOVBLZX delimiter+28(FP), AX
	SPLAT(Y8)
	MOVL    $10, AX
	SPLAT(Y9)
	MOVL    $13, AX
	SPLAT(Y10)
	MOVBLZX quote+29(FP), AX
	SPLAT(Y11)
	VPXOR    Y12, Y12, Y12 // every byte seen, ORed
	VPCMPEQB X13, X13, X13 // all ones
	JMP      next

block:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	VPOR    Y0, Y12, Y12
	VPOR    Y1, Y12, Y12
	MATCH(Y8, R8)
	MATCH(Y9, R9)
	MATCH(Y10, R10)
	MATCH(Y11, R11)
	ORQ     R9, R8
	MOVQ    R8, R12
	ORQ     R10, R12
	ORQ     R11, R12
	MOVQ    tally_inside(BX), AX
	ORQ     tally_afterClose(BX), AX
	ORQ     R11, AX
	JNZ     quoted

count:
	SHRQ    $63, R12
	MOVQ    R12, tally_afterBreak(BX)
	POPCNTQ R9, R9
	ADDQ    R9, tally_feeds(BX)
	POPCNTQ R10, R10
	ADDQ    R10, tally_returns(BX)
	POPCNTQ R8, R13
	LEAQ    (DI)(R13*4), R13

emit:
	EMIT(0)
	EMIT(1)
	EMIT(2)
	EMIT(3)
	TESTQ R8, R8
	JZ    emitted
	EMIT(4)
	EMIT(5)
	EMIT(6)
	EMIT(7)
	EMIT(8)
	EMIT(9)
	EMIT(10)
	EMIT(11)
	ADDQ  $48, DI
	TESTQ R8, R8
	JNZ   emit

emitted:
	MOVQ R13, DI
	ADDQ $64, SI
	ADDL $64, DX

next:
	CMPQ SI, CX
	JB   block

	VPMOVMSKB Y12, AX
	ORQ       AX, tally_high(BX)
	SUBQ      out_base+32(FP), DI
	SHRQ      $2, DI
	MOVQ      DI, ret+64(FP)
	VZEROUPPER
	RET

quoted:
	// A carry-less product with all ones is the running XOR: R13 marks what is inside quotes.
	ORQ        R11, tally_quotes(BX)
	VMOVQ      R11, X2
	VPCLMULQDQ $0, X13, X2, X2
	VMOVQ      X2, R13
	XORQ       tally_inside(BX), R13
	ANDNQ      R8, R13, R8
	ANDNQ      R9, R13, R9
	ANDNQ      R10, R13, R10

	// An opening quote must follow a separator or a quote.
	LEAQ  (R12)(R12*1), AX
	ORQ   tally_afterBreak(BX), AX
	ANDNQ R11, AX, AX
	ANDQ  R13, AX
	ORQ   AX, tally_misplaced(BX)

	// A closing quote must come before one.
	ANDNQ R11, R13, R11
	LEAQ  (R11)(R11*1), AX
	ORQ   tally_afterClose(BX), AX
	ANDNQ AX, R12, AX
	ORQ   AX, tally_misplaced(BX)

	SHRQ $63, R11
	MOVQ R11, tally_afterClose(BX)
	SARQ $63, R13
	MOVQ R13, tally_inside(BX)
	JMP  count
