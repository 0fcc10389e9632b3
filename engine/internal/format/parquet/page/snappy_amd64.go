package page

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/cpu"
)

// Snappy is a series of elements, each a literal or a copy of earlier output, and each begins with a tag.
// Most of the time of a scan goes here, and the library's decoder spends most of that on branches that
// cannot be predicted. So two loops without them take the usual elements, and decodeElement the others:
//
//   - decodePairs takes a literal and a copy that make eight bytes together. Columns of 64-bit numbers are little else.
//   - decodeShort takes any literal of up to 60 bytes, and any copy that does not overlap its output.

// tagTables say what each tag means.
type tagTables struct {
	// A copy's offset is the bytes after the tag, masked, plus offsetHigh. A literal
	// is given an offset that passes decodeShort's checks, and what that does not take, one that fails them.
	offsetMask, offsetHigh [256]uint32
	length                 [256]uint8
	// partner is the tag of the literal that makes eight bytes with a copy, or 1, which is no literal's.
	partner [256]uint8
	// lowBytes masks one to four bytes.
	lowBytes [4]uint64
}

var tags = func() (t tagTables) {
	t.lowBytes = [4]uint64{1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1}
	for tag := range 256 {
		t.length[tag], t.partner[tag] = uint8(tag>>2+1), 1
		switch kind := tag & 3; {
		case kind == 0 && tag>>2 < 60:
			t.offsetHigh[tag] = 64
		case kind == 1:
			t.length[tag], t.offsetMask[tag], t.offsetHigh[tag] = uint8(tag>>2&7+4), 0xff, uint32(tag>>5<<8)
		case kind == 2:
			t.offsetMask[tag] = 0xffff
		}
		if n := t.length[tag]; t.offsetMask[tag] != 0 && 4 <= n && n < 8 {
			t.partner[tag] = (7 - n) << 2
		}
	}
	return t
}()

// A snappyState has the places of the next element and of its output. The loops stop
// at the limits, and may touch up to margin bytes past them.
type snappyState struct {
	src, dst          *byte
	in, out           int
	inLimit, outLimit int
}

const margin = 80

var errSnappy = errors.New("an element of Snappy is out of range")

func unsnappy(dst, src []byte) error {
	// Long runs are copies that overlap, which the library is better at.
	if !hasAVX2 || !cpu.X86.HasBMI2 || len(dst) == 0 || len(dst) > 12*len(src) {
		return unsnappyPortable(dst, src)
	}
	size, header := binary.Uvarint(src)
	if header <= 0 || size != uint64(len(dst)) {
		return errSize
	}
	s := &snappyState{src: &src[0], dst: &dst[0], in: header, outLimit: len(dst) - margin}
	for stride := 0; s.in < len(src); {
		before := s.out
		s.inLimit = len(src) - margin
		decodePairs(s, &tags)
		// Where pairs are rare, they are looked for less and less often.
		stride = min(2*stride+1, 4096)
		if s.out-before >= 32 {
			stride = 0
		}
		s.inLimit = min(s.inLimit, s.in+stride)
		decodeShort(s, &tags)
		// Either loop goes on only from a literal if the pairs are to be found again.
		for more := true; more && s.in < len(src); more = stride == 0 && s.in < len(src) && src[s.in]&3 != 0 {
			if !s.decodeElement(dst, src) {
				return errSnappy
			}
		}
	}
	if s.out != len(dst) {
		return errSize
	}
	return nil
}

// decodeElement decodes any one element, and reports whether it is sound.
func (s *snappyState) decodeElement(dst, src []byte) bool {
	tag, rest := src[s.in], src[s.in+1:]
	length, extra := int(tags.length[tag]), [4]int{max(int(tag>>2)-59, 0), 1, 2, 4}[tag&3]
	if extra > len(rest) {
		return false
	}
	number := 0
	for k, b := range rest[:extra] {
		number |= int(b) << (8 * k)
	}
	s.in += 1 + extra
	if tag&3 == 0 {
		if extra > 0 {
			length = number + 1
		}
		if length > min(len(src)-s.in, len(dst)-s.out) {
			return false
		}
		copy(dst[s.out:], src[s.in:s.in+length])
		s.in, s.out = s.in+length, s.out+length
		return true
	}
	from, end := s.out-number-int(tags.offsetHigh[tag]), s.out+length
	if from < 0 || from == s.out || end > len(dst) {
		return false
	}
	for s.out < end {
		s.out += copy(dst[s.out:end], dst[from:s.out])
	}
	return true
}

//go:noescape
func decodePairs(s *snappyState, t *tagTables)

//go:noescape
func decodeShort(s *snappyState, t *tagTables)
