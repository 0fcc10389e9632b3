// Package spill keeps a job's operators within one memory budget.
//
//   - A [Budget] is the limit. A [Space] is one job's use of it, and frees all on Close.
//   - An [Account] is what one holder of memory has taken.
//   - A [Store] keeps batches in memory while there is room, and in a file after that.
//     [Buffer] (rows in input order) and [Partitions] (rows by hash) are built on it.
//   - [TuneCollector] sets the garbage collector to match the limit.
package spill

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/codec"
)

// A Budget is the memory that operators may hold between them.
type Budget struct {
	limit         int64
	used, spilled atomic.Int64
}

// NewBudget returns a budget of limit bytes, or of [DefaultLimit] if that is 0.
func NewBudget(limit int64) *Budget {
	if limit <= 0 {
		limit = DefaultLimit()
	}
	return &Budget{limit: limit}
}

// Limit returns the size of the budget.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns the bytes that are held now.
func (b *Budget) Used() int64 { return b.used.Load() }

// Spilled returns the bytes that were ever written to spill files.
func (b *Budget) Spilled() int64 { return b.spilled.Load() }

// ParseSize reads a size such as "512MB" or "2 GiB". Both spellings mean powers of 1024.
func ParseSize(text string) (int64, error) {
	match := regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) *(?:([KMGT])I?)?B?$`).FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if match != nil {
		size, _ := strconv.ParseFloat(match[1], 64)
		if match[2] != "" {
			size = math.Ldexp(size, 10*(1+strings.Index("KMGT", match[2])))
		}
		if size >= 1 && size < 1<<62 {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size: write it like 512MB or 4GB", text)
}

// FormatSize is the inverse of [ParseSize], to one decimal.
func FormatSize(bytes int64) string {
	size, units := float64(bytes), []string{"B", "KB", "MB", "GB", "TB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + units[0]
}

// A Space is the memory and the files of one job, or of anything else with one lifetime.
type Space struct {
	ctx    context.Context
	budget *Budget
	codecs *codec.Registry

	mu       sync.Mutex
	accounts map[*Account]bool // those that hold memory
	stores   map[*Store]bool
}

// NewSpace returns a space whose operators stop when ctx ends. codecs may be nil.
func NewSpace(ctx context.Context, budget *Budget, codecs *codec.Registry) *Space {
	return &Space{ctx: ctx, budget: budget, codecs: codecs, accounts: map[*Account]bool{}, stores: map[*Store]bool{}}
}

// Err returns why the job has ended, or nil while it runs.
func (s *Space) Err() error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return nil
}

// Limit returns the size of the budget.
func (s *Space) Limit() int64 { return s.budget.limit }

// Quota returns the working memory that one goroutine may count on, whatever others hold.
func (s *Space) Quota() int64 {
	return max(s.budget.limit/int64(8*max(2, runtime.GOMAXPROCS(0))), 4<<10)
}

// Close gives back all memory and removes all files.
func (s *Space) Close() {
	s.mu.Lock()
	accounts, stores := s.accounts, s.stores
	s.accounts, s.stores = map[*Account]bool{}, map[*Store]bool{}
	s.mu.Unlock()
	for store := range stores {
		store.Close()
	}
	for account := range accounts {
		account.Release()
	}
}

// An Account is the part of the budget that one holder has.
type Account struct {
	space *Space
	held  atomic.Int64
}

// Account opens an empty account.
func (s *Space) Account() *Account { return &Account{space: s} }

// Work sets the account to size bytes, unless that would exceed the budget. It is for a
// table that is still growing, and so needs room to be copied.
// It never refuses a [Space.Share], so that every operator makes headway.
func (a *Account) Work(size int64) bool {
	if size <= a.space.Quota() {
		a.Force(size)
		return true
	}
	return a.resizeWithin(size, a.space.Limit()/4*3)
}

// Keep is Work for rows that stay while other operators run, and so must leave them room.
func (a *Account) Keep(size int64) bool { return a.resizeWithin(size, a.space.Limit()/2) }

func (a *Account) resizeWithin(size, limit int64) bool {
	if more := size - a.held.Load(); more > 0 && a.space.budget.Used()+more > limit {
		return false
	}
	a.Force(size)
	return true
}

// Force sets the account to size bytes, even past the budget.
func (a *Account) Force(size int64) {
	before := a.held.Swap(size)
	a.space.budget.used.Add(size - before)
	if (before == 0) == (size == 0) {
		return
	}
	a.space.mu.Lock()
	defer a.space.mu.Unlock()
	if size == 0 {
		delete(a.space.accounts, a)
	} else {
		a.space.accounts[a] = true
	}
}

// Release gives back all that the account holds.
func (a *Account) Release() { a.Force(0) }
