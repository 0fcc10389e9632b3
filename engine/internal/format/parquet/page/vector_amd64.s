#include "go_asm.h"
#include "textflag.h"

// SPLAT fills a vector with AX. x is its low half.
#define SPLAT(x, y) \
	VMOVD        AX, x; \
	VPBROADCASTD x, y

// LAYOUT prepares for numbers of CX bits, whose layout is at AX.
// DX is the offset of the second four numbers. Y1 picks bytes, Y2 shifts, Y3 masks, Y4 has the highest.
#define LAYOUT \
	VMOVDQU layout_bytes(AX), Y1; \
	VMOVDQU layout_shifts(AX), Y2; \
	MOVL    $1, AX; \
	SHLL    CX, AX; \
	DECL    AX; \
	SPLAT(X3, Y3); \
	VPXOR   Y4, Y4, Y4; \
	MOVQ    CX, DX; \
	SHRQ    $1, DX

// UNPACK takes eight numbers from SI to DI, and moves both on.
#define UNPACK \
	VMOVDQU     (SI), X0; \
	VINSERTI128 $1, (SI)(DX*1), Y0, Y0; \
	VPSHUFB     Y1, Y0, Y0; \
	VPSRLVD     Y2, Y0, Y0; \
	VPAND       Y3, Y0, Y0; \
	VPMAXUD     Y0, Y4, Y4; \
	VMOVDQU     Y0, (DI); \
	ADDQ        CX, SI; \
	ADDQ        $32, DI

// HIGHEST puts the highest number of Y4 into AX.
#define HIGHEST \
	VEXTRACTI128 $1, Y4, X0; \
	VPMAXUD      X0, X4, X4; \
	VPSHUFD      $0x4e, X4, X0; \
	VPMAXUD      X0, X4, X4; \
	VPSHUFD      $0xb1, X4, X0; \
	VPMAXUD      X0, X4, X4; \
	VMOVD        X4, AX

// func unpackAVX2(out *int32, src *byte, eights int, width uint, at *layout) uint32
TEXT ·unpackAVX2(SB), NOSPLIT, $0-44
	MOVQ    out+0(FP), DI
	MOVQ    src+8(FP), SI
	MOVQ    eights+16(FP), BX
	MOVQ    width+24(FP), CX
	MOVQ    at+32(FP), AX
	LAYOUT
	PCALIGN $32

loop:
	UNPACK
	DECQ BX
	JNZ  loop

	HIGHEST
	MOVL AX, ret+40(FP)
	VZEROUPPER
	RET

// func runsAVX2(out []int32, data []byte, width uint, at *layout) (done, used int, highest uint32)
//
// R8 is the end of out, and R9 is 40 bytes before that of data, since loads reach past a run.
// A repeated number has R10 bytes, which R11 masks. BX is the count in a header.
TEXT ·runsAVX2(SB), NOSPLIT, $0-84
	MOVQ width+48(FP), CX
	LEAQ 7(CX), R10
	SHRQ $3, R10
	LEAQ (R10*8), CX
	MOVL $1, R11
	SHLQ CX, R11
	DECQ R11
	MOVQ width+48(FP), CX
	MOVQ at+56(FP), AX
	LAYOUT
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), R8
	LEAQ (DI)(R8*4), R8
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), R9
	LEAQ -40(SI)(R9*1), R9

run:
	CMPQ    SI, R9
	JGT     done
	MOVBQZX (SI), BX
	LEAQ    -2(BX), AX
	CMPQ    AX, $126
	JAE     done           // an empty run, or a longer header
	SHRQ    $1, BX
	JCS     packed

	// Writing all that the longest such run has saves a branch that would be mispredicted.
	LEAQ    256(DI), AX
	CMPQ    AX, R8
	JHI     done
	MOVL    1(SI), AX
	ANDL    R11, AX
	SPLAT(X0, Y0)
	VPMAXUD Y0, Y4, Y4
	VMOVDQU Y0, (DI)
	VMOVDQU Y0, 32(DI)
	VMOVDQU Y0, 64(DI)
	VMOVDQU Y0, 96(DI)
	VMOVDQU Y0, 128(DI)
	VMOVDQU Y0, 160(DI)
	VMOVDQU Y0, 192(DI)
	VMOVDQU Y0, 224(DI)
	LEAQ    (DI)(BX*4), DI
	LEAQ    1(SI)(R10*1), SI
	JMP     run

packed:
	MOVQ  BX, AX
	SHLQ  $5, AX
	ADDQ  DI, AX
	CMPQ  AX, R8
	JHI   done
	MOVQ  BX, AX
	IMULQ CX, AX
	ADDQ  SI, AX
	CMPQ  AX, R9
	JGT   done
	INCQ  SI

eight:
	UNPACK
	DECQ BX
	JNZ  eight
	JMP  run

done:
	SUBQ out_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, done+64(FP)
	SUBQ data_base+24(FP), SI
	MOVQ SI, used+72(FP)
	HIGHEST
	MOVL AX, highest+80(FP)
	VZEROUPPER
	RET

// SPREAD takes eight marks of missing places in Y1. It moves DX back over the values of the others,
// and puts those into Y0 at their places, with the filler of Y3 between them.
#define SPREAD \
	VPSLLD    $31, Y1, Y1; \
	VMOVMSKPS Y1, AX; \
	VPMOVZXBD (R8)(AX*8), Y2; \
	POPCNTL   AX, AX; \
	LEAQ      -8(DX)(AX*1), DX; \
	VPERMD    (DI)(DX*4), Y2, Y0; \
	VBLENDVPS Y1, Y3, Y0, Y0

// func spreadAVX2(values *int32, left int, missing *bool, n int, filler int32, sources *[256][8]byte)
//
// It goes from the end, so it writes over no value that it has yet to read.
TEXT ·spreadAVX2(SB), NOSPLIT, $0-48
	MOVQ values+0(FP), DI
	MOVQ left+8(FP), DX
	MOVQ missing+16(FP), SI
	MOVQ n+24(FP), BX
	MOVQ sources+40(FP), R8
	MOVL filler+32(FP), AX
	SPLAT(X3, Y3)

loop:
	VPMOVZXBD -8(SI)(BX*1), Y1
	SPREAD
	VMOVDQU   Y0, -32(DI)(BX*4)
	SUBQ      $8, BX
	JNZ       loop
	VZEROUPPER
	RET

// func spreadWideAVX2(values *int64, left int, missing *bool, n int, filler int64, sources *[256][8]byte)
//
// It is spreadAVX2 for four values at a time, each of which counts as two that are both missing or both not.
TEXT ·spreadWideAVX2(SB), NOSPLIT, $0-48
	MOVQ         values+0(FP), DI
	MOVQ         left+8(FP), DX
	MOVQ         missing+16(FP), SI
	MOVQ         n+24(FP), BX
	MOVQ         sources+40(FP), R8
	VPBROADCASTQ filler+32(FP), Y3
	ADDQ         DX, DX

loop:
	VMOVD      -4(SI)(BX*1), X1
	VPUNPCKLBW X1, X1, X1
	VPMOVZXBD  X1, Y1
	SPREAD
	VMOVDQU    Y0, -32(DI)(BX*8)
	SUBQ       $4, BX
	JNZ        loop
	VZEROUPPER
	RET

// func clampAVX2(codes *int32, eights int, highest int32)
TEXT ·clampAVX2(SB), NOSPLIT, $0-20
	MOVQ codes+0(FP), DI
	MOVQ eights+8(FP), BX
	MOVL highest+16(FP), AX
	SPLAT(X1, Y1)

loop:
	VPMINSD (DI), Y1, Y0
	VMOVDQU Y0, (DI)
	ADDQ    $32, DI
	DECQ    BX
	JNZ     loop
	VZEROUPPER
	RET

// LIST takes eight codes in Y0 and their words of the set in Y2. It moves each code's bit into
// its sign, writes eight places, and counts only those of the codes that are in the set.
#define LIST \
	VPANDN    Y5, Y0, Y0; \
	VPSLLVD   Y0, Y2, Y2; \
	VMOVMSKPS Y2, AX; \
	VPMOVZXBD (R9)(AX*8), Y2; \
	VPADDD    Y7, Y2, Y2; \
	VMOVDQU   Y2, (DI)(DX*4); \
	POPCNTL   AX, AX; \
	ADDQ      AX, DX; \
	VPADDD    Y6, Y7, Y7; \
	ADDQ      $32, SI

// func selectAVX2(out, codes *int32, eights int, set []uint32, places *[256][8]byte) int
//
// DX counts the places. Y5 is 31, Y6 is 8, Y7 the place of the first of the eight codes.
// A set of eight words stays in Y8. Of a larger one, Y8 is the last word that may be read.
TEXT ·selectAVX2(SB), NOSPLIT, $0-64
	MOVQ  out+0(FP), DI
	MOVQ  codes+8(FP), SI
	MOVQ  eights+16(FP), BX
	MOVQ  set_base+24(FP), R8
	MOVQ  places+48(FP), R9
	XORQ  DX, DX
	MOVL  $31, AX
	SPLAT(X5, Y5)
	MOVL  $8, AX
	SPLAT(X6, Y6)
	VPXOR Y7, Y7, Y7
	MOVQ  set_len+32(FP), AX
	CMPQ  AX, $8
	JEQ   small
	DECQ  AX
	SPLAT(X8, Y8)

gather:
	VMOVDQU    (SI), Y0
	VPSRLD     $5, Y0, Y1
	VPMINUD    Y8, Y1, Y1
	VPCMPEQD   Y3, Y3, Y3
	VPXOR      Y2, Y2, Y2
	VPGATHERDD Y3, (R8)(Y1*4), Y2
	LIST
	DECQ       BX
	JNZ        gather
	JMP        done

small:
	VMOVDQU (R8), Y8

permute:
	VMOVDQU (SI), Y0
	VPSRLD  $5, Y0, Y1
	VPERMD  Y8, Y1, Y2
	LIST
	DECQ    BX
	JNZ     permute

done:
	MOVQ DX, ret+56(FP)
	VZEROUPPER
	RET

// func widenAVX2(out *int64, words *int32, eights int)
TEXT ·widenAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ words+8(FP), SI
	MOVQ eights+16(FP), BX

loop:
	VPMOVSXDQ (SI), Y0
	VPMOVSXDQ 16(SI), Y1
	VMOVDQU   Y0, (DI)
	VMOVDQU   Y1, 32(DI)
	ADDQ      $32, SI
	ADDQ      $64, DI
	DECQ      BX
	JNZ       loop
	VZEROUPPER
	RET

// func gatherAVX2(out, entries *int64, codes *int32, eights int)
//
// Plain loads are faster than VPGATHERDQ on many processors.
#define TWO(at, x) \
	MOVL    at(SI), AX; \
	MOVL    (at+4)(SI), DX; \
	VMOVQ   (R8)(AX*8), x; \
	VMOVHPS (R8)(DX*8), x, x; \
	VMOVDQU x, (2*at)(DI)

TEXT ·gatherAVX2(SB), NOSPLIT, $0-32
	MOVQ    out+0(FP), DI
	MOVQ    entries+8(FP), R8
	MOVQ    codes+16(FP), SI
	MOVQ    eights+24(FP), BX
	PCALIGN $32

loop:
	TWO(0, X0)
	TWO(8, X1)
	TWO(16, X2)
	TWO(24, X3)
	ADDQ $32, SI
	ADDQ $64, DI
	DECQ BX
	JNZ  loop
	RET

// func keepAVX2(codes, picks *int32, eights int)
//
// Eight picks that lie among 24 codes are shuffled out of those. Y4 is 7, and Y5 is 15.
TEXT ·keepAVX2(SB), NOSPLIT, $0-24
	MOVQ codes+0(FP), R8
	MOVQ picks+8(FP), SI
	MOVQ eights+16(FP), BX
	MOVQ R8, DI
	MOVL $7, AX
	SPLAT(X4, Y4)
	MOVL $15, AX
	SPLAT(X5, Y5)

loop:
	MOVL         (SI), AX
	MOVL         28(SI), DX
	SUBL         AX, DX
	CMPL         DX, $24
	JAE          apart
	VPBROADCASTD (SI), Y1
	VMOVDQU      (SI), Y0
	VPSUBD       Y1, Y0, Y0
	VPERMD       (R8)(AX*4), Y0, Y1
	VPERMD       32(R8)(AX*4), Y0, Y2
	VPCMPGTD     Y4, Y0, Y3
	VPBLENDVB    Y3, Y2, Y1, Y1
	VPERMD       64(R8)(AX*4), Y0, Y2
	VPCMPGTD     Y5, Y0, Y3
	VPBLENDVB    Y3, Y2, Y1, Y1
	VMOVDQU      Y1, (DI)

next:
	ADDQ $32, SI
	ADDQ $32, DI
	DECQ BX
	JNZ  loop
	VZEROUPPER
	RET

apart:
	XORL CX, CX

one:
	MOVL (SI)(CX*4), AX
	MOVL (R8)(AX*4), AX
	MOVL AX, (DI)(CX*4)
	INCL CX
	CMPL CX, $8
	JB   one
	JMP  next
