package key

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
)

// A dense is an array of ids by key, for integers of a narrow range. It is made of pages, so that it
// grows without being copied, and a worker that sees only some stretches of the range pays only for those.
type dense struct {
	pages []*densePage // from the key base on
	base  int64
	used  int64 // the pages that are not blank

	low, high int64 // the range of the keys
	spread    int64 // the range of the latest batch that had new keys
}

// A densePage has the id plus one of each key.
type densePage [pageKeys]int32

const pageKeys = 1 << 11

// blank stands for every page that has no key yet.
var blank densePage

func (d *dense) size() int64 { return 8*int64(cap(d.pages)) + 4*pageKeys*d.used }

// find sets the id of each value, or -1, and reports whether all have one.
func (d *dense) find(v *column.Vector, ids []int32) (all bool) {
	pages, base, union := d.pages, d.base, int32(0)
	ids = ids[:len(v.Ints)]
	for i, x := range v.Ints {
		id, at := int32(-1), uint64(x-base)
		if page := at / pageKeys; page < uint64(len(pages)) {
			id = pages[page][at%pageKeys] - 1
		}
		ids[i] = id
		union |= id
	}
	for i, missing := range v.Null {
		if missing {
			ids[i], union = -1, -1
		}
	}
	return union >= 0
}

// cover widens the array to the range of v, and reports false if that is not worth it for so many keys as it has.
func (d *dense) cover(v *column.Vector, keys int) bool {
	if slices.Contains(v.Null, true) {
		return false
	}
	low, high := v.Ints[0], v.Ints[0]
	for _, x := range v.Ints {
		low, high = min(low, x), max(high, x)
	}
	const far = 1 << 61 // keeps the sums below from overflowing
	if low < -far || high > far {
		return false
	}
	if d.pages == nil {
		d.base, d.low, d.high = low, low, high
	}
	d.low, d.high, d.spread = min(d.low, low), max(d.high, high), high-low+1
	before := max(d.base-low+pageKeys-1, 0) / pageKeys
	after := max((high-d.base)/pageKeys+1-int64(len(d.pages)), 0)
	rows, span := int64(keys+v.Len), d.high-d.low+1
	paid := min(span, d.used*pageKeys+d.spread) // at most, once v is in
	if most := max(8*rows, min(1<<20, 1024*rows)); paid > most || span > 4*most {
		return false
	}
	if before > 0 {
		before += int64(len(d.pages)) / 4 // so that descending keys do not move the pages each time
		d.pages, d.base = append(blankPages(before), d.pages...), d.base-before*pageKeys
	}
	d.pages = append(d.pages, blankPages(after)...)
	return true
}

func blankPages(n int64) []*densePage { return slices.Repeat([]*densePage{&blank}, int(n)) }

// insert gives ids from next on to the values that find has not found, and appends the rows of the new ones to news.
func (d *dense) insert(values []int64, ids []int32, next int32, news []int32) []int32 {
	pages, base := d.pages, d.base
	for i, id := range ids {
		if id >= 0 {
			continue
		}
		at := uint64(values[i] - base)
		page := &pages[at/pageKeys]
		if *page == &blank {
			*page = new(densePage)
			d.used++
		}
		slot := &(*page)[at%pageKeys]
		if *slot == 0 {
			next++
			*slot, news = next, append(news, int32(i))
		}
		ids[i] = *slot - 1
	}
	return news
}
