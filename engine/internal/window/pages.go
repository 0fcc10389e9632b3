package window

import (
	"math/bits"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/spill"
)

// pages are numbered rows: those of one batch, or of stored pages of equal length.
type pages struct {
	only *column.Batch

	schema column.Schema
	store  *spill.Store
	blocks []*spill.Block
	shift  uint // a page has 1<<shift rows
	count  int64
	loaded []*column.Batch // by page, or nil
	queue  []int64         // the pages that were read from disk, oldest first
	err    error           // of the first that could not be; missing values stand for its rows
}

// loadedPages is more than the cursors of one function.
const loadedPages = 32

func storePages(space *spill.Space, schema column.Schema, rows column.Stream) (*pages, error) {
	p := &pages{schema: schema, store: spill.NewStore(space, schema)}
	var open *column.Batch
	flush := func() error {
		block, err := p.store.Put(open)
		p.blocks, open = append(p.blocks, block), nil
		return err
	}
	err := rows.Each(func(b *column.Batch) error {
		if p.count == 0 {
			rowBytes := b.Compact().Used()/int64(b.Len) + 1
			fitting := max(space.Quota()/loadedPages, 8<<10) / rowBytes
			p.shift = uint(bits.Len64(uint64(min(fitting, column.BatchRows))|1) - 1)
		}
		p.count += int64(b.Len)
		for rest := column.Sequence(b.Len); len(rest) > 0; {
			if open == nil {
				open = column.NewBatch(schema, 1<<p.shift)
			}
			n := min(len(rest), 1<<p.shift-open.Len)
			open.AppendRows(b, rest[:n])
			rest = rest[n:]
			if open.Len < 1<<p.shift {
				break
			}
			if err := flush(); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && open != nil {
		err = flush()
	}
	p.loaded = make([]*column.Batch, len(p.blocks))
	return p, err
}

// At returns the batch that holds a row, and its index there.
func (p *pages) At(row int64) (*column.Batch, int) {
	if p.only != nil {
		return p.only, int(row)
	}
	return p.page(row >> p.shift), int(row & (1<<p.shift - 1))
}

func (p *pages) page(page int64) *column.Batch {
	if b := p.loaded[page]; b != nil {
		return b
	}
	block := p.blocks[page]
	b, err := block.Load()
	if err != nil {
		p.err, b = err, &column.Batch{Len: block.Rows}
		for _, f := range p.schema {
			b.Cols = append(b.Cols, column.Nulls(f.Type, b.Len))
		}
	}
	p.loaded[page] = b
	if block.OnDisk() {
		p.queue = append(p.queue, page)
	}
	if len(p.queue) > loadedPages {
		p.loaded[p.queue[0]], p.queue = nil, p.queue[1:]
	}
	return b
}

// take returns the values of a column at some rows, where a negative one gives a missing value.
func (p *pages) take(col int, rows []int64) *column.Vector {
	if p.only != nil {
		narrow := make([]int32, len(rows))
		for k, row := range rows {
			narrow[k] = int32(row)
		}
		return p.only.Cols[col].TakeOrNull(narrow)
	}
	out := column.New(p.schema[col].Type, len(rows))
	for _, row := range rows {
		if row < 0 {
			out.AppendNull()
		} else {
			b, i := p.At(row)
			out.AppendFrom(b.Cols[col], i)
		}
	}
	return out
}
