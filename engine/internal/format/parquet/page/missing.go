package page

import "encoding/binary"

// eachByte is one in each byte of a word. Multiplying eight bools by it leaves their count in the top byte.
const eachByte = 0x0101010101010101

// clearBits has, for each byte, eight bools that are true where its bits are 0.
var clearBits = func() (all [256]uint64) {
	for x := range all {
		for bit := range 8 {
			all[x] |= uint64(^x>>bit&1) << (8 * bit)
		}
	}
	return all
}()

// ReadMissing reads definition levels of one bit, and sets missing where they are 0.
func (r *Runs) ReadMissing(missing []bool) error {
	clear(missing)
	for out := View[byte](missing); len(out) > 0; {
		if r.left == 0 {
			out = out[r.readShortMissing(out):]
		}
		for r.left == 0 && len(out) > 0 {
			if err := r.nextRun(); err != nil {
				return err
			}
		}
		n := min(r.left, len(out))
		switch {
		case r.packed != nil:
			unpackMissing(out[:n], r.packed, r.at)
		case r.value == 0:
			Fill(out[:n], 1)
		}
		out, r.left, r.at = out[n:], r.left-n, r.at+n
	}
	return nil
}

// readShortMissing reads, into zeros, whole runs that are packed or all present and have a header
// of one byte. Scattered missing values make many such. It returns how many levels it has read.
func (r *Runs) readShortMissing(out []byte) (done int) {
	data := r.data
	for len(data) >= 2 && data[0] < 0x80 {
		count := int(data[0] >> 1)
		if data[0]&1 == 0 {
			if data[1] != 1 || done+count > len(out) {
				break
			}
			data, done = data[2:], done+count
			continue
		}
		if count >= len(data) || done+8*count > len(out) {
			break
		}
		for _, levels := range data[1 : 1+count] {
			binary.LittleEndian.PutUint64(out[done:], clearBits[levels])
			done += 8
		}
		data = data[1+count:]
	}
	r.data = data
	return done
}

// unpackMissing fills out from the packed levels, from the first on.
func unpackMissing(out, packed []byte, first int) {
	for i := 0; i < len(out); {
		eight, skipped := clearBits[packed[(first+i)/8]], (first+i)%8
		if skipped == 0 && i+8 <= len(out) {
			binary.LittleEndian.PutUint64(out[i:], eight)
			i += 8
		} else {
			out[i] = byte(eight >> (8 * skipped))
			i++
		}
	}
}

// A Ranker finds the places of entries among those that have values.
type Ranker struct {
	padded []byte  // the bools, to a multiple of eight
	before []int32 // how many are missing ahead of each eight
	places []int32
}

// Present returns how many of some entries have values. It leaves in missing only those at picks, unless that
// is nil, and also returns their places among the values. These last until the next call.
func (r *Ranker) Present(missing []bool, picks []int32) (present int, places []int32) {
	r.padded = append(append(r.padded[:0], View[byte](missing)...), 0, 0, 0, 0, 0, 0, 0)
	eights, gaps := View[uint64](r.padded), int32(0)
	r.before, _ = Extend(r.before[:0], len(eights))
	before := r.before
	for k, eight := range eights {
		before[k] = gaps
		gaps += int32(eight * eachByte >> 56)
	}
	if picks == nil {
		return len(missing) - int(gaps), nil
	}
	r.places, _ = Extend(r.places[:0], len(picks)+1)
	places, kept, picked := r.places, 0, View[byte](missing)[:len(picks)]
	for k, i := range picks {
		upToIt := eights[i>>3] << (56 - 8*uint(i&7))
		places[kept] = i - before[i>>3] - int32(upToIt*eachByte>>56)
		picked[k] = byte(upToIt >> 56)
		kept += 1 - int(upToIt>>56)
	}
	return len(missing) - int(gaps), places[:kept]
}

// Spread moves the values apart, and puts filler in the missing places. No values stay none.
func Spread[T Entry](values []T, missing []bool, filler T) []T {
	if len(values) == 0 {
		return nil
	}
	left := len(values)
	values, _ = Extend(values, len(missing)-left)
	whole := spreadable(len(missing))
	left = spreadPortable(values, left, missing, whole, filler)
	spreadEights(values[:whole], left, missing, filler)
	return values
}

// spreadPortable fills the places from the last down to the first, out of the values before left. It returns how many are then left.
func spreadPortable[T any](values []T, left int, missing []bool, first int, filler T) int {
	gaps, i := View[byte](missing), len(missing)-1
	for ; i >= first && left > 0; i-- {
		values[i] = [2]T{values[left-1], filler}[gaps[i]&1] // spelt so that nothing branches
		left -= 1 - int(gaps[i])
	}
	for ; i >= first; i-- {
		values[i] = filler
	}
	return left
}

// Clamp lowers the codes that are above highest to that.
func Clamp(codes []int32, highest int32) {
	for i := clampEights(codes, highest); i < len(codes); i++ {
		codes[i] = min(codes[i], highest)
	}
}
