package plan

import (
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/source"
)

// This file holds the two things that a DataSet remembers from one job to the next.

// A LatestSource remembers how far a source's guessed types have widened.
type LatestSource struct {
	mu      sync.Mutex
	source  source.Source
	version int64
}

var widenings atomic.Int64

// Widenings counts the calls of [LatestSource.Set]. While it stays the same, nothing need be bound again.
func Widenings() int64 { return widenings.Load() }

// Set notes a wider source.
func (l *LatestSource) Set(s source.Source) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.source = s
	l.version = widenings.Add(1)
}

// Get returns the source of the last Set and a number that differs for each, or nil and 0.
func (l *LatestSource) Get() (s source.Source, version int64) {
	if l == nil {
		return nil, 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.source, l.version
}

// A StoreOwner is what plans refer to, so that its store can be cleared when none does.
type StoreOwner struct{ Store *Store }

// A Store holds the rows of a [Cache]. The zero value is empty.
type Store struct {
	mu     sync.Mutex
	cached *cachedRows
}

type cachedRows struct {
	source source.Source
	users  atomic.Int64
	free   func()
}

func (c *cachedRows) release() {
	if c.users.Add(-1) == 0 {
		c.free()
	}
}

// Keep replaces the store's rows. free is called when nothing reads them any more.
func (s *Store) Keep(rows source.Source, free func()) {
	cached := &cachedRows{source: rows, free: free}
	cached.users.Store(1)
	s.swap(cached)
}

// Clear empties the store. Jobs that are reading its rows go on.
func (s *Store) Clear() { s.swap(nil) }

func (s *Store) swap(cached *cachedRows) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached != nil {
		s.cached.release()
	}
	s.cached = cached
}

// Hold returns the store's rows, or nil if it is empty. They last until release is called.
func (s *Store) Hold() (rows source.Source, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached == nil {
		return nil, func() {}
	}
	s.cached.users.Add(1)
	return s.cached.source, s.cached.release
}
