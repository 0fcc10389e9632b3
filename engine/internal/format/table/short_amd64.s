#include "go_asm.h"
#include "textflag.h"

// FOUR defines a vector of four equal words.
#define FOUR(name, word) \
	DATA name<>+0(SB)/8, $word; \
	DATA name<>+8(SB)/8, $word; \
	DATA name<>+16(SB)/8, $word; \
	DATA name<>+24(SB)/8, $word; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

FOUR(one, 1)
FOUR(eight, 8)
FOUR(lowByte, 0xFF)
FOUR(lowHalf, 0xFFFFFFFF)
FOUR(minusSign, 0x2D)
FOUR(twoBytes, 0xF0FF)
FOUR(zeroThenDigit, 0x3030)
FOUR(zeros, 0x3030303030303030)
FOUR(nines, 0x0909090909090909)
FOUR(onePerByte, 0x0101010101010101)
FOUR(byTen, 0x010A010A010A010A)
FOUR(byHundred, 0x0001006400010064)
FOUR(tenThousand, 10000)
FOUR(twoTo52, 0x4330000000000000)
FOUR(other, const_notShort)

DATA powers<>+0(SB)/4, $1
DATA powers<>+4(SB)/4, $10
DATA powers<>+8(SB)/4, $100
DATA powers<>+12(SB)/4, $1000
DATA powers<>+16(SB)/4, $10000
DATA powers<>+20(SB)/4, $100000
DATA powers<>+24(SB)/4, $1000000
DATA powers<>+28(SB)/4, $10000000
GLOBL powers<>(SB), RODATA|NOPTR, $32

// TWO loads the first eight bytes of the next two cells, and their pairs of offsets.
#define TWO(words, pairs) \
	MOVL    (BX), AX; \
	MOVL    (BX)(DX*1), R8; \
	INCL    AX; \
	INCL    R8; \
	VMOVQ   (SI)(AX*1), words; \
	VPINSRQ $1, (SI)(R8*1), words, words; \
	VMOVQ   (BX), pairs; \
	VPINSRQ $1, (BX)(DX*1), pairs, pairs; \
	LEAQ    (BX)(DX*2), BX

// TOFLOAT converts integers below 2^52.
#define TOFLOAT(y) \
	VPOR   twoTo52<>(SB), y, y; \
	VSUBPD twoTo52<>(SB), y, y

// func shortNumbersAVX2(data []byte, at []uint32, stride int, cut uint32, mark byte, out []int64) bool
//
// Each 64-bit lane holds one cell: Y0 its bytes, Y1 its length, Y2 all ones if it
// is negative, Y3 all ones if it is not short, Y6 its number of decimal places.
TEXT ·shortNumbersAVX2(SB), NOSPLIT, $0-89
	MOVQ         data_base+0(FP), SI
	MOVQ         at_base+24(FP), BX
	MOVQ         stride+48(FP), DX
	SHLQ         $2, DX
	MOVQ         out_base+64(FP), DI
	MOVQ         out_len+72(FP), CX
	MOVL         cut+56(FP), AX
	INCL         AX
	VMOVQ        AX, X14
	VPBROADCASTQ X14, Y14           // what the offsets of a pair differ by, beyond the length
	MOVBLZX      mark+60(FP), R9
	MOVL         R9, AX
	XORL         $0x30, AX
	VMOVD        AX, X13
	VPBROADCASTB X13, Y13
	VPXOR        Y12, Y12, Y12      // zero
	VPXOR        Y11, Y11, Y11      // any cell that was not short
	VMOVDQU      eight<>(SB), Y10
	VMOVDQU      one<>(SB), Y9

four:
	TWO(X0, X1)
	TWO(X2, X3)
	VINSERTI128 $1, X2, Y0, Y0
	VINSERTI128 $1, X3, Y1, Y1
	VPSRLQ      $32, Y1, Y2
	VPSUBD      Y1, Y2, Y1
	VPSUBD      Y14, Y1, Y1
	VPAND       lowHalf<>(SB), Y1, Y1
	VPCMPGTQ    Y10, Y1, Y3

	// Drop a minus sign, and refuse a leading zero.
	VPAND    lowByte<>(SB), Y0, Y2
	VPCMPEQQ minusSign<>(SB), Y2, Y2
	VPAND    Y10, Y2, Y4
	VPSRLVQ  Y4, Y0, Y0
	VPADDQ   Y2, Y1, Y1
	VPAND    twoBytes<>(SB), Y0, Y4
	VPCMPEQQ zeroThenDigit<>(SB), Y4, Y4
	VPCMPGTQ Y9, Y1, Y5
	VPAND    Y5, Y4, Y4
	VPOR     Y4, Y3, Y3

	// Turn digits into their values, and move the last to the top byte.
	VPXOR   zeros<>(SB), Y0, Y0
	VPSUBQ  Y1, Y10, Y4
	VPSLLQ  $3, Y4, Y4
	VPSLLVQ Y4, Y0, Y0
	TESTL   R9, R9
	JZ      digits

	// Move what precedes the first mark up over it. Y5 is all ones where there is no mark.
	VPCMPEQB Y13, Y0, Y4
	VPCMPEQQ Y12, Y4, Y5
	VPSUBQ   Y4, Y12, Y6
	VPOR     Y4, Y6, Y6
	VPSLLQ   $8, Y6, Y6              // the bytes after the mark
	VPOR     Y5, Y6, Y4              // the bytes that stay
	VPSLLQ   $8, Y0, Y7
	VPBLENDVB Y4, Y0, Y7, Y0
	VPAND    onePerByte<>(SB), Y6, Y6
	VPSADBW  Y12, Y6, Y6
	VPANDN   Y9, Y5, Y5
	VPSUBQ   Y5, Y1, Y1

digits:
	VPCMPGTQ   Y1, Y9, Y4            // none
	VPOR       Y4, Y3, Y3
	VPSUBUSB   nines<>(SB), Y0, Y4
	VPCMPEQQ   Y12, Y4, Y4
	VPCMPEQQ   Y12, Y4, Y4
	VPOR       Y4, Y3, Y3
	VPMADDUBSW byTen<>(SB), Y0, Y0
	VPMADDWD   byHundred<>(SB), Y0, Y0
	VPSRLQ     $32, Y0, Y4
	VPMULUDQ   tenThousand<>(SB), Y0, Y0
	VPADDQ     Y4, Y0, Y0
	TESTL      R9, R9
	JZ         integers

	// Both sides of the division are exact, so it rounds correctly.
	VPERMD powers<>(SB), Y6, Y6
	VPAND  lowHalf<>(SB), Y6, Y6
	TOFLOAT(Y0)
	TOFLOAT(Y6)
	VDIVPD Y6, Y0, Y0
	VPSLLQ $63, Y2, Y2
	VPOR   Y2, Y0, Y0
	JMP    store

integers:
	VPXOR  Y2, Y0, Y0
	VPSUBQ Y2, Y0, Y0

store:
	VPBLENDVB Y3, other<>(SB), Y0, Y0
	VPOR      Y3, Y11, Y11
	VMOVDQU   Y0, (DI)
	ADDQ      $32, DI
	SUBQ      $4, CX
	JG        four

	VPTEST Y11, Y11
	SETNE  ret+88(FP)
	VZEROUPPER
	RET
