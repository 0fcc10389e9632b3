package plan

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/source"
)

// This file holds the two things that a plan remembers from one job to the next.

// A LatestSource remembers how far a source's guessed types have widened.
type LatestSource struct {
	mu      sync.Mutex
	source  source.Source
	version int64
}

var widenings atomic.Int64

// Widenings counts the calls of [LatestSource.Set]. While it stays the same, [Refresh] has nothing new to do.
func Widenings() int64 { return widenings.Load() }

// Set notes a wider source.
func (l *LatestSource) Set(s source.Source) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.source = s
	l.version = widenings.Add(1)
}

// Refresh builds roots again on the widest known version of each source.
func Refresh(roots ...*Node) ([]*Node, error) {
	return Rewrite(roots, func(n *Node) Op {
		read, ok := n.Op.(Read)
		if !ok || read.Latest == nil {
			return nil
		}
		read.Latest.mu.Lock()
		defer read.Latest.mu.Unlock()
		if read.Latest.version == 0 {
			return nil
		}
		read.Source = read.Latest.source
		return read
	})
}

// Cache keeps its input's rows from the first job that succeeds.
type Cache struct{ *StoreOwner }

// A StoreOwner is what plans refer to, so that its store can be cleared when none does.
type StoreOwner struct{ Store *Store }

// Label implements [Op].
func (Cache) Label() (string, string) { return "Cache", "" }

func (Cache) derive(n *Node) error {
	if n.Loop != 0 {
		return errors.New("rows inside a loop's step change with each step, and cannot be kept")
	}
	n.passRows()
	n.useAll(0)
	return nil
}

// A Store holds the rows of a [Cache]. The zero value is empty.
type Store struct {
	mu   sync.Mutex
	kept *keptRows
}

type keptRows struct {
	source source.Source
	users  atomic.Int64
	free   func()
}

func (k *keptRows) release() {
	if k.users.Add(-1) == 0 {
		k.free()
	}
}

// Keep replaces the store's rows. free is called when nothing reads them any more.
func (s *Store) Keep(rows source.Source, free func()) {
	kept := &keptRows{source: rows, free: free}
	kept.users.Store(1)
	s.swap(kept)
}

// Clear empties the store. Jobs that are reading its rows go on.
func (s *Store) Clear() { s.swap(nil) }

func (s *Store) swap(kept *keptRows) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept != nil {
		s.kept.release()
	}
	s.kept = kept
}

// UseCaches turns each [Cache] that has its rows into a [Read] of them. They last until release is called.
func UseCaches(roots []*Node) (_ []*Node, release func(), err error) {
	var held []*keptRows
	roots, err = Rewrite(roots, func(n *Node) Op {
		cache, ok := n.Op.(Cache)
		if !ok {
			return nil
		}
		cache.Store.mu.Lock()
		defer cache.Store.mu.Unlock()
		kept := cache.Store.kept
		if kept == nil {
			return nil
		}
		kept.users.Add(1)
		held = append(held, kept)
		return Read{Source: kept.source, Record: n.Record}
	})
	return roots, func() {
		for _, kept := range held {
			kept.release()
		}
	}, err
}
