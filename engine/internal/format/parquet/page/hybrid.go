package page

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Runs reads small numbers, such as levels and dictionary codes, from the format's
// hybrid encoding: runs that repeat one number, and runs of numbers packed into bits.
type Runs struct {
	data  []byte // after the current run
	width uint
	limit uint32 // every number is below it

	left   int    // in the current run
	value  int32  // that it repeats, unless it is packed
	packed []byte // from the run's start to the end of the page
	at     int    // the place of the next number in packed
}

// NewRuns returns a reader of numbers of so many bits, which must be below limit.
func NewRuns(data []byte, width, limit int) Runs {
	return Runs{data: data, width: uint(width), limit: uint32(limit)}
}

// Width returns the bits that the numbers up to highest need.
func Width(highest int) int { return bits.Len(uint(highest)) }

func (r *Runs) nextRun() error {
	header, size := binary.Uvarint(r.data)
	if size <= 0 || header > math.MaxUint32 || r.width > 32 {
		return ErrShort
	}
	r.data, r.packed, r.left = r.data[size:], nil, int(header>>1)
	switch {
	case header&1 == 0:
		size = int(r.width+7) / 8
		if size > len(r.data) {
			return ErrShort
		}
		r.value = 0
		for k, b := range r.data[:size] {
			r.value |= int32(b) << (8 * k & 31)
		}
		r.data = r.data[size:]
	case r.width == 0:
		r.value, r.left = 0, 8*r.left
	default:
		size = r.left * int(r.width)
		r.left *= 8
		if size > len(r.data) { // some writers leave out the padding of the last run
			size, r.left = len(r.data), 8*len(r.data)/int(r.width)
		}
		r.packed, r.at, r.data = r.data, 0, r.data[size:]
		return nil
	}
	if uint32(r.value) >= r.limit && r.left > 0 {
		return errRange
	}
	return nil
}

// Read fills out with the next numbers.
func (r *Runs) Read(out []int32) error {
	for len(out) > 0 {
		if r.left == 0 {
			done, highest := r.readShortRuns(out)
			if done > 0 && highest >= r.limit {
				return errRange
			}
			out = out[done:]
		}
		for r.left == 0 && len(out) > 0 {
			if err := r.nextRun(); err != nil {
				return err
			}
		}
		n := min(r.left, len(out))
		if n == 0 {
			break
		}
		if r.packed == nil {
			Fill(out[:n], r.value)
		} else if unpack(out[:n], r.packed, r.width, r.at) >= r.limit {
			return errRange
		}
		out, r.left, r.at = out[n:], r.left-n, r.at+n
	}
	return nil
}

// Skip passes over n numbers.
func (r *Runs) Skip(n int) error {
	for n > r.left {
		n -= r.left
		if err := r.nextRun(); err != nil {
			return err
		}
	}
	r.left, r.at = r.left-n, r.at+n
	return nil
}

// SkipRepeats passes over the next n numbers if they lie in runs that repeat value, and reports whether they do.
func (r *Runs) SkipRepeats(value int32, n int) bool {
	ahead := *r
	for n > 0 {
		if ahead.left == 0 && ahead.nextRun() != nil || ahead.packed != nil || ahead.value != value {
			return false
		}
		step := min(n, ahead.left)
		n, ahead.left = n-step, ahead.left-step
	}
	*r = ahead
	return true
}

// Pick appends to dst the next n numbers, or only those at picks if that is not nil.
func (r *Runs) Pick(dst []int32, n int, picks []int32) ([]int32, error) {
	const sparse = 24 // from one in so many, unpacking single numbers beats unpacking all
	if picks != nil && len(picks)*sparse <= n {
		return r.pickFew(dst, n, picks)
	}
	dst, added := Extend(dst, n)
	if err := r.Read(added); err != nil || picks == nil {
		return dst, err
	}
	return dst[:len(dst)-n+len(KeepCodes(added, picks))], nil
}

func (r *Runs) pickFew(dst []int32, n int, picks []int32) ([]int32, error) {
	dst, added := Extend(dst, len(picks))
	start, mask := 0, uint64(1)<<r.width-1 // start is the place of the run's next number among the n
	for k, i := range picks {
		for int(i) >= start+r.left {
			start += r.left
			if err := r.nextRun(); err != nil {
				return dst, err
			}
		}
		x, place := uint64(r.value), r.at+int(i)-start
		if bit := uint(place) * r.width; r.packed != nil && int(bit/8)+8 <= len(r.packed) {
			x = binary.LittleEndian.Uint64(r.packed[bit/8:]) >> (bit % 8) & mask
		} else if r.packed != nil {
			x = bitsAt(r.packed, r.width, place)
		}
		if x >= uint64(r.limit) {
			return dst, errRange
		}
		added[k] = int32(x)
	}
	return dst, r.Skip(n - start)
}

// AppendRuns appends the hybrid encoding of numbers of so many bits.
func AppendRuns(dst []byte, numbers []int32, width int) []byte {
	const shortest = 32 // a shorter run costs a reader more than it saves
	pending := 0        // the first number that is not yet written
	for at := 0; at < len(numbers); {
		end := at + 1
		for end < len(numbers) && numbers[end] == numbers[at] {
			end++
		}
		if end-at < min(shortest, len(numbers)) {
			at += 8 // packed runs hold multiples of eight
			continue
		}
		dst = appendPackedRuns(dst, numbers[pending:at], width)
		dst = AppendRepeats(dst, numbers[at], end-at, width)
		pending, at = end, end
	}
	return appendPackedRuns(dst, numbers[pending:], width)
}

// AppendRepeats appends a run of n times one number.
func AppendRepeats(dst []byte, number int32, n, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(n)<<1)
	return binary.LittleEndian.AppendUint32(dst, uint32(number))[:len(dst)+(width+7)/8]
}

func appendPackedRuns(dst []byte, numbers []int32, width int) []byte {
	const longest = 63 * 8 // as other writers have it, so that the header is one byte
	for len(numbers) > 0 {
		n := min(len(numbers), longest)
		dst = append(dst, byte((n+7)/8<<1|1))
		dst, numbers = appendPacked(dst, numbers[:n], uint(width)), numbers[n:]
	}
	return dst
}
