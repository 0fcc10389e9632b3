package parquet

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"sync"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/parquet/meta"
	"github.com/sluice/sluice/engine/internal/format/parquet/page"
)

// A leaf decodes one chunk, some rows at a time and only forward. It reads nothing until it is asked
// for rows, and decompresses no page that has none of them. Its memory serves chunk after chunk.
type leaf struct {
	chunkReader
	node *Node
	typ  *column.Type // of its values
	// whole says that it is a column by itself, and no part of a list or struct.
	whole bool
	// locations, if not empty, let it jump to a page.
	locations meta.OffsetIndex
	zones     chunkZones
	// Text comes from the pool, unless it must be lasting.
	text    textPool
	lasting bool

	dictionary *column.Vector

	// The current page ends before entry pageEnd of the chunk, and the next header is at the offset nextPage.
	entry, pageEnd, nextPage int64
	defRuns, repRuns         page.Runs
	codeRuns                 page.Runs
	decoder                  page.Decoder // or nil, if the page has codes
	row                      int64        // how many rows a repeated leaf has read
	repsAhead                []int32      // repetition levels that are decoded, but not yet taken

	taken

	pageBuffer, dictionaryBuffer []byte
	dictionaryValues             page.Values
	picks, repBuffer             []int32
	lacking                      []bool
	ranker                       page.Ranker
}

// spareLeaves lets a scan use the memory of one that has ended.
var spareLeaves = sync.Pool{New: func() any { return new(leaf) }}

// release ends the use of the leaf. Its text stays as it is.
func (l *leaf) release() {
	l.reset()
	l.values.Alloc = nil
	*l = leaf{
		chunkReader: chunkReader{buffer: l.buffer}, taken: l.taken, pageBuffer: l.pageBuffer, dictionaryBuffer: l.dictionaryBuffer,
		dictionaryValues: page.Values{Words: l.dictionaryValues.Words}, picks: l.picks, ranker: l.ranker,
	}
	spareLeaves.Put(l)
}

var errShort = damaged("it has fewer values than its row group has rows")

// none is a selection of no rows. A nil one is of all.
var none = []int32{}

// start moves to the beginning of a chunk.
func (l *leaf) start(f *file, chunk *meta.Chunk, rows int64, fetched []region) (err error) {
	l.file, l.chunk, l.fetched, l.held = f, chunk, fetched, region{}
	l.entry, l.pageEnd, l.nextPage, l.row = 0, 0, chunk.Offset, 0
	l.dictionary, l.repsAhead = nil, nil
	switch {
	case chunk.Elsewhere:
		return errors.New("its pages are in another file, which is not supported: read the files that hold them")
	case chunk.Type != l.node.physical:
		return damaged("a row group has it with another type than the schema")
	case !l.node.hasRows(chunk, rows):
		return damaged("%w", errRows)
	}
	return l.zones.open(f, l.node, chunk)
}

// readRows takes n rows from the first on, or only those of them in rows, which a repeated leaf must not be given.
func (l *leaf) readRows(first int64, n int, rows []int32) (err error) {
	if l.node.rep == 0 {
		l.reset()
		return l.readFlat(first, n, rows)
	}
	for l.row < first && err == nil {
		l.reset()
		err = l.readRepeated(int(min(first-l.row, column.BatchRows)), none)
	}
	if err != nil {
		return err
	}
	l.reset()
	return l.readRepeated(n, nil)
}

// readFlat reads a leaf whose entries are the rows.
func (l *leaf) readFlat(first int64, n int, rows []int32) error {
	for from, end := first, first+int64(n); from < end && (rows == nil || len(rows) > 0); from = l.entry {
		if rows != nil && first+int64(rows[0]) >= l.pageEnd {
			from = first + int64(rows[0])
		}
		if err := l.seek(from); err != nil {
			return err
		}
		stop, picks := min(end, l.pageEnd), rows
		if rows != nil {
			within, _ := slices.BinarySearch(rows, int32(stop-first))
			picks, rows = l.shifted(rows[:within], int32(from-first)), rows[within:]
		}
		if err := l.take(int(stop-from), picks); err != nil {
			return err
		}
	}
	return nil
}

// shifted returns rows less an offset.
func (l *leaf) shifted(rows []int32, offset int32) []int32 {
	if offset == 0 {
		return rows
	}
	l.picks, _ = page.Extend(l.picks[:0], len(rows))
	for k, i := range rows {
		l.picks[k] = i - offset
	}
	return l.picks
}

// readRepeated reads n rows, the last of which may go on in further pages. picks is nil or none.
func (l *leaf) readRepeated(n int, picks []int32) error {
	l.row += int64(n)
	for l.entry < l.chunk.Entries {
		if len(l.repsAhead) == 0 {
			if err := l.seek(l.entry); err != nil {
				return err
			}
			l.repBuffer, l.repsAhead = page.Extend(l.repBuffer[:0], int(min(l.pageEnd-l.entry, column.BatchRows)))
			if err := l.repRuns.Read(l.repsAhead); err != nil {
				return err
			}
		}
		end := 0
		for ; end < len(l.repsAhead) && (n > 0 || l.repsAhead[end] > 0); end++ {
			if l.repsAhead[end] == 0 {
				n--
			}
		}
		if end == 0 {
			break
		}
		if picks == nil {
			l.reps = append(l.reps, l.repsAhead[:end]...)
		}
		l.repsAhead = l.repsAhead[end:]
		if err := l.take(end, picks); err != nil {
			return err
		}
	}
	if n > 0 {
		return errShort
	}
	return nil
}

// seek moves forward to an entry, and opens the page that holds it.
func (l *leaf) seek(entry int64) error {
	if entry >= l.pageEnd {
		if err := l.findPage(entry); err != nil {
			return err
		}
	}
	for l.entry < entry {
		if err := l.take(int(min(entry-l.entry, column.BatchRows)), none); err != nil {
			return err
		}
	}
	return nil
}

func (l *leaf) findPage(entry int64) error {
	expected := int64(-1) // the end of the page, by the index
	if k := pageOf(l.locations, entry); k >= 0 && l.locations[k].FirstRow > l.pageEnd {
		l.pageEnd, l.nextPage, expected = l.locations[k].FirstRow, l.locations[k].Offset, l.chunk.Entries
		if k+1 < len(l.locations) {
			expected = l.locations[k+1].FirstRow
		}
	}
	for {
		first := l.nextPage == l.chunk.Offset
		p, err := l.pageAt(l.nextPage)
		if err != nil {
			return err
		}
		l.nextPage = p.end()
		switch {
		case p.Kind == meta.DictionaryPage && first:
			if err := l.readDictionary(&p); err != nil {
				return err
			}
			continue
		case p.Kind == meta.DictionaryPage:
			return errShort // it begins the next chunk
		}
		l.entry, l.pageEnd = l.pageEnd, l.pageEnd+int64(p.Entries)
		switch {
		case l.pageEnd > l.chunk.Entries || expected >= 0 && l.pageEnd != expected:
			return damaged("a page has another number of values than the footer or its index says")
		case entry < l.pageEnd:
			return l.openPage(&p)
		}
	}
}

// pageOf returns the page that holds a row, or -1 if there are none.
func pageOf(locations meta.OffsetIndex, row int64) int {
	after, _ := slices.BinarySearchFunc(locations, row+1, func(p meta.PageLocation, row int64) int { return cmp.Compare(p.FirstRow, row) })
	return after - 1
}

// content returns that of a page. Spans refer to their page, so theirs is never in buffer.
func (l *leaf) content(p *storedPage, buffer *[]byte) (levels, data []byte, err error) {
	if page.HasSpans(l.node.physical) && (p.Kind == meta.DictionaryPage || !p.Encoding.Coded()) {
		return l.chunkReader.content(p, l.values.Alloc, true)
	}
	reuse := func(size int) []byte {
		*buffer, _ = page.Extend((*buffer)[:0], size)
		return *buffer
	}
	return l.chunkReader.content(p, reuse, p.Kind == meta.DictionaryPage)
}

func (l *leaf) readDictionary(p *storedPage) error {
	_, data, err := l.content(p, &l.dictionaryBuffer)
	if err != nil {
		return err
	}
	if p.Kind != meta.DictionaryPage || p.Encoding != meta.Plain && p.Encoding != meta.PlainDictionary || p.Entries > 8*len(data) {
		return damaged("its dictionary is missing or malformed")
	}
	n, stored := l.node, &l.dictionaryValues
	if page.SizeOf(n.physical, 0) == 8 && p.Entries <= len(data)/8 {
		stored = &page.Values{Words: page.View[int64](data)[:p.Entries]}
	} else {
		stored.Reset()
		if l.lasting { // a vector's Dictionary is part of it
			*stored = page.Values{}
		}
		stored.Alloc = l.values.Alloc
		decoder, err := page.NewDecoder(data, meta.Plain, n.physical, n.length)
		if err == nil {
			err = decoder.Read(stored, p.Entries, nil)
		}
		if err != nil {
			return err
		}
	}
	if l.dictionary, err = n.interpret(l.typ, stored, new([]int32)); err == nil {
		l.dictionary.Zone = l.zones.common
	}
	return err
}

func (l *leaf) openPage(p *storedPage) error {
	if p.Encoding.Coded() && l.dictionary == nil { // a jump has passed it
		first, err := l.pageAt(l.chunk.Offset)
		if err == nil {
			err = l.readDictionary(&first)
		}
		if err != nil {
			return err
		}
	}
	levels, data, err := l.content(p, &l.pageBuffer)
	if err != nil {
		return err
	}
	n := l.node
	reps, defs := levels[:p.RepSize], levels[p.RepSize:]
	if p.Kind == meta.DataPage {
		if reps, data, err = cutLevels(data, p.RepEncoding, n.rep, p.Entries); err != nil {
			return err
		}
		if defs, data, err = cutLevels(data, p.DefEncoding, n.def, p.Entries); err != nil {
			return err
		}
	}
	l.repRuns = page.NewRuns(reps, page.Width(int(n.rep)), int(n.rep)+1)
	l.defRuns = page.NewRuns(defs, page.Width(int(n.def)), int(n.def)+1)
	l.decoder, l.codeRuns = nil, page.Runs{}
	switch {
	case len(data) == 0: // its values are all missing, or reading codes will fail
	case p.Encoding.Coded():
		l.codeRuns = page.NewRuns(data[1:], int(data[0]), l.dictionary.Len)
	default:
		l.decoder, err = page.NewDecoder(data, p.Encoding, n.physical, n.length)
	}
	return err
}

// cutLevels cuts the levels of n entries off the start of a page of version 1, and returns them as runs.
func cutLevels(data []byte, encoding meta.Encoding, highest int32, n int) (runs, rest []byte, err error) {
	width := bits.Len32(uint32(highest))
	switch size := (n*width + 7) / 8; {
	case highest == 0:
		return nil, data, nil
	case encoding == meta.RLE:
		return page.CutSized(data)
	case encoding != meta.BitPacked || size > len(data):
		return nil, nil, damaged("the levels of a page are malformed")
	default: // the oldest files pack them from the highest bit down
		levels := make([]int32, n)
		for bit := range n * width {
			levels[bit/width] = levels[bit/width]<<1 | int32(data[bit/8]>>(7-bit%8)&1)
		}
		return page.AppendRuns(nil, levels, width), data[size:], nil
	}
}

// take passes over the page's next n entries, and keeps those at picks, or all if that is nil.
func (l *leaf) take(n int, picks []int32) (err error) {
	if l.zones.each != nil && (picks == nil || len(picks) > 0) {
		if l.zoneCodes, err = l.zones.pick(l.zoneCodes, l.entry, n, picks); err != nil {
			return err
		}
	}
	l.entry += int64(n)
	kept := n
	if picks != nil {
		kept = len(picks)
	}
	if l.node.def > 0 && !l.defRuns.SkipRepeats(l.node.def, n) {
		takeLevels := l.takeDefs
		if l.whole {
			takeLevels = l.takeGaps
		}
		if n, picks, err = takeLevels(n, picks); err != nil {
			return err
		}
	}
	l.entries += kept
	if n == 0 {
		return nil
	}
	// A chunk turns from codes to plain values when its dictionary is full.
	if coded := l.decoder == nil; coded && l.values.Len() > 0 || !coded && len(l.codes) > 0 {
		if err := l.setAside(); err != nil {
			return err
		}
	}
	if l.decoder != nil {
		return l.decoder.Read(&l.values, n, picks)
	}
	l.codes, err = l.codeRuns.Pick(l.codes, n, picks)
	return err
}

// takeGaps is takeDefs for a whole column, whose levels say only whether a value is missing.
func (l *leaf) takeGaps(n int, picks []int32) (present int, valuePicks []int32, err error) {
	l.fillGaps()
	var added []bool
	l.gaps, added = page.Extend(l.gaps, n)
	if err := l.defRuns.ReadMissing(added); err != nil {
		return 0, nil, err
	}
	if picks != nil {
		l.gaps = l.gaps[:l.entries+len(picks)]
	}
	present, valuePicks = l.ranker.Present(added, picks)
	return present, valuePicks, nil
}

// takeDefs reads n definition levels, and keeps those at picks. It returns how many entries have values, and the picks among those.
func (l *leaf) takeDefs(n int, picks []int32) (present int, valuePicks []int32, err error) {
	l.fillDefs()
	var added []int32
	l.defs, added = page.Extend(l.defs, n)
	if err := l.defRuns.Read(added); err != nil {
		return 0, nil, err
	}
	l.lacking, _ = page.Extend(l.lacking[:0], n)
	for i, level := range added {
		l.lacking[i] = level < l.node.def
	}
	if picks != nil {
		l.defs = l.defs[:l.entries+len(page.KeepCodes(added, picks))]
	}
	present, valuePicks = l.ranker.Present(l.lacking, picks)
	return present, valuePicks, nil
}
