package key

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/hugepage"
)

// A Table gives each distinct key an id: 0, 1, 2... in order of first sight.
//
// It probes open-addressed slots of fingerprints a batch at a time, so that cache misses
// overlap. While the key is one integer of a narrow range, it indexes an array instead.
type Table struct {
	keys  *column.Batch
	slots []fingerprint

	dense dense // in use while slots is nil

	reserved int
	packs    bool // whether keys of several columns are packed where they fit; the first ones decide
	memo     memo
	own      Finder
}

// NewTable returns an empty table for keys with these columns.
func NewTable(keys column.Schema) *Table {
	t := &Table{keys: column.NewBatch(keys, 0)}
	t.own.table = t
	if len(keys) != 1 || !keys[0].Type.Integral() {
		t.slots = make([]fingerprint, minSlots)
	}
	return t
}

const minSlots = 256

func zeros[T any](n int) []T { return hugepage.Make[T](n, n) }

// Reset empties the table, and uses its memory again. Nothing may still refer to its keys.
func (t *Table) Reset() {
	t.keys.Reset()
	clear(t.slots)
	t.memo.axes = nil
	t.dense = dense{}
}

// Reserve empties the table, and prepares it for about n keys that are spread wide.
// The keys that it had stay as they are.
func (t *Table) Reserve(n int) {
	t.keys = &column.Batch{Cols: slices.Clone(t.keys.Cols)}
	t.dense = dense{}
	t.memo.axes, t.reserved = nil, n
	if size := max(minSlots, 1<<bits.Len(uint(2*n-n/8))); size <= len(t.slots) && len(t.slots) <= 2*size {
		clear(t.slots)
	} else {
		t.slots = zeros[fingerprint](size)
	}
	for c, v := range t.keys.Cols {
		t.keys.Cols[c] = column.New(v.Type, n)
	}
}

// Local reports whether the table is an array by key, of which a batch touches a short stretch. That is fast at any size.
func (t *Table) Local() bool { return t.slots == nil && t.dense.spread <= 1<<20 }

// Len returns the number of keys.
func (t *Table) Len() int { return t.keys.Len }

// Room returns how many keys to make room for in an array by id that has become too short.
// Doubling would copy such an array many times over while keys that come at random fill their range.
func (t *Table) Room() int { return max(t.Len(), t.reserved, min(int(t.dense.spread), 16*t.Len())) }

// Keys returns the keys by id. The batch is the table's own, and grows with it.
func (t *Table) Keys() *column.Batch { return t.keys }

// Size estimates the table's bytes.
func (t *Table) Size() int64 {
	return t.keys.Size() + t.dense.size() + int64(16*len(t.slots)+4*cap(t.memo.known))
}

// Insert returns the id of each row of keys, in ids if that has room, and adds those that are new.
func (t *Table) Insert(keys *column.Batch, ids []int32) []int32 {
	ids = column.Grow(ids[:0], keys.Len)[:keys.Len]
	if t.slots == nil && keys.Len > 0 {
		if t.dense.find(keys.Cols[0], ids) {
			return ids
		}
		if t.dense.cover(keys.Cols[0], t.Len()) {
			t.insertDense(keys, ids)
			return ids
		}
		t.leaveDense()
	}
	t.memo.lookUp(keys, ids, t.insertHashed)
	return ids
}

func (t *Table) insertHashed(keys *column.Batch, ids []int32) {
	if t.Len() == 0 && len(keys.Cols) > 1 && len(keys.Cols) <= maxPacked {
		sample := keys.Slice(0, min(keys.Len, 256))
		t.packs = pack(make([]fingerprint, sample.Len), sample.Cols, make([]uint64, sample.Len)) == 0
	}
	t.own.lookUp(keys, ids, true)
}

// Find is [Table.Insert], except that a key that is absent gets -1.
// Any number of goroutines may call it at once while none inserts.
func (t *Table) Find(keys *column.Batch, ids []int32) []int32 { return t.Finder().Find(keys, ids) }

// A Finder looks up keys for one goroutine, reusing its working memory.
type Finder struct {
	table         *Table
	prints        []fingerprint
	hashes        []uint64
	pending, news []int32
	same          comparer
}

// Finder returns a new Finder.
func (t *Table) Finder() *Finder { return &Finder{table: t} }

// Find is [Table.Find].
func (f *Finder) Find(keys *column.Batch, ids []int32) []int32 {
	ids = column.Grow(ids[:0], keys.Len)[:keys.Len]
	if f.table.slots == nil {
		f.table.dense.find(keys.Cols[0], ids)
	} else {
		f.lookUp(keys, ids, false)
	}
	return ids
}

func (f *Finder) lookUp(keys *column.Batch, ids []int32, insert bool) {
	if keys.Len > 2*column.BatchRows {
		for i, part := range keys.Split(column.BatchRows) {
			f.lookUp(part, ids[i*column.BatchRows:][:part.Len], insert)
		}
		return
	}
	hashed := f.fingerprints(keys)
	f.pending = f.table.probeOnce(f.prints, ids, f.pending)
	f.resolve(keys, ids, insert)
	if !hashed || f.same.keys(keys, f.table.keys, ids) {
		return
	}
	// Different keys share a hash. The later one moves on to another fingerprint.
	for i := range ids {
		for ids[i] >= 0 && !f.same.keys(keys.Slice(i, i+1), f.table.keys, ids[i:i+1]) {
			f.prints[i].rest++
			f.pending = append(f.pending[:0], int32(i))
			f.resolve(keys, ids, insert)
		}
	}
}

func (f *Finder) fingerprints(keys *column.Batch) (hashed bool) {
	f.prints = column.Grow(f.prints[:0], keys.Len)[:keys.Len]
	if len(keys.Cols) == 1 {
		return fillPrints(f.prints, keys.Cols[0], 0)
	}
	packs := f.table.packs
	f.hashes = column.Grow(f.hashes[:0], keys.Len)
	if packs && pack(f.prints, keys.Cols, f.hashes) == 0 {
		return false
	}
	f.hashes = Hash(keys.Cols, keys.Len, f.hashes)
	for i, h := range f.hashes {
		if !packs || f.prints[i].rest == restHashed {
			f.prints[i] = fingerprint{word: h, rest: restHashed}
		}
	}
	return true
}

// home returns the first slot to try, among 1<<(64-shift).
func (p fingerprint) home(shift uint) uint64 {
	return fold(p.word^uint64(p.rest)*root5, root3) * golden >> (shift & 63)
}

func (t *Table) shift() uint { return uint(bits.LeadingZeros64(uint64(len(t.slots) - 1))) }

// probeOnce looks at each key's first slot, without a branch that could be mispredicted,
// and lists the rows that did not find their key there.
func (t *Table) probeOnce(prints []fingerprint, ids, missed []int32) []int32 {
	slots, shift, n := t.slots, t.shift(), 0
	missed, ids = column.Grow(missed[:0], len(prints))[:len(prints)], ids[:len(prints)]
	homes := missed
	for i, p := range prints {
		homes[i] = int32(p.home(shift))
	}
	// The shorter the loop that misses the cache, the more of its misses the processor has in flight.
	for i, home := range homes {
		ids[i] = slots[uint32(home)].id
	}
	for i, home := range homes {
		p, slot := &prints[i], &slots[uint32(home)]
		ids[i] = (ids[i] - 1) | -int32(number((slot.word^p.word)|uint64(slot.rest^p.rest) != 0))
	}
	for i, id := range ids {
		missed[n] = int32(i)
		n -= int(id >> 31)
	}
	return missed[:n]
}

// resolve finds or inserts the pending rows.
func (f *Finder) resolve(keys *column.Batch, ids []int32, insert bool) {
	t := f.table
	next, shift, mask := int32(t.Len()), t.shift(), uint64(len(t.slots)-1)
	f.news = f.news[:0]
	for _, i := range f.pending {
		p := f.prints[i]
		at := p.home(shift)
		slot := &t.slots[at]
		for slot.id != 0 && (slot.word != p.word || slot.rest != p.rest) {
			at = (at + 1) & mask
			slot = &t.slots[at]
		}
		ids[i] = slot.id - 1
		if slot.id != 0 || !insert {
			continue
		}
		ids[i], f.news = next, append(f.news, i)
		next++
		*slot = fingerprint{p.word, p.rest, next}
		if crowded(int(next), len(t.slots)) {
			t.grow()
			shift, mask = t.shift(), uint64(len(t.slots)-1)
		}
	}
	if len(f.news) > 0 {
		t.keys.AppendRows(keys, f.news)
	}
}

// crowded keeps a small table sparse, where room is cheap and a second probe is not.
func crowded(keys, slots int) bool { return keys*2 > slots || slots < 1<<14 && keys*16 > slots }

func (t *Table) grow() {
	old := t.slots
	t.slots = zeros[fingerprint](2 * len(old))
	shift, mask := t.shift(), uint64(len(t.slots)-1)
	for _, p := range old {
		if p.id != 0 {
			at := p.home(shift)
			for t.slots[at].id != 0 {
				at = (at + 1) & mask
			}
			t.slots[at] = p
		}
	}
}

func (t *Table) insertDense(keys *column.Batch, ids []int32) {
	t.own.news = t.dense.insert(keys.Cols[0].Ints, ids, int32(t.Len()), t.own.news[:0])
	if v := t.keys.Cols[0]; v.Len+len(t.own.news) > cap(v.Ints) {
		v.Ints = column.Grow(v.Ints, max(t.Room()-v.Len, len(t.own.news)))
	}
	t.keys.AppendRows(keys, t.own.news)
}

func (t *Table) leaveDense() {
	keys := t.keys
	t.keys = &column.Batch{Cols: []*column.Vector{column.New(keys.Cols[0].Type, keys.Len)}}
	t.dense, t.slots = dense{}, make([]fingerprint, minSlots)
	t.Insert(keys, nil)
}
