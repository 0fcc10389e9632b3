// Package names is the one place where column names are compared. There are two relations.
//
// Two names are the same column ([Same], [Index.Same], [Pair]) if they differ only in letter
// case and in how words are set apart: "user_id", "User ID" and "UserId". Signs count, and so does
// whatever stands between digits. This decides what a new column replaces, and how the columns
// of a union, a join's keys, a folder's files and nested objects line up.
//
// A name finds a column ([Index.Find]) if it is the same, or if it has no signs of its own and leaves
// out only signs that label the column: "CostTotal" finds "Cost Total $", but "Tip" does not find "Tip %".
// A Go field cannot spell a hyphen, so Covid19 also finds "covid-19" ([Index.FindField]).
//
// An exact match always comes first, then one that differs only in case. Where nothing is found,
// [Nearest] suggests what was meant.
package names

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// An Index compares names with those of some columns, in constant time for each.
// It is safe for concurrent use.
type Index struct {
	have  []string
	exact map[string]int

	once      sync.Once // most names are exact, so the rest is built when one is not
	spellings []spelling
	byLetters map[string][]int
}

// NewIndex returns the index of have, which must not change afterwards.
func NewIndex(have []string) *Index {
	x := &Index{have: have, exact: make(map[string]int, len(have))}
	for i, name := range slices.Backward(have) {
		x.exact[name] = i
	}
	return x
}

// Find is [Index.Find] for a single name.
func Find(name string, have []string) (int, error) {
	if i := slices.Index(have, name); i >= 0 {
		return i, nil
	}
	return NewIndex(have).Find(name)
}

// Find returns the column that name finds. The error is a [*NotFoundError] or an [*AmbiguousError].
func (x *Index) Find(name string) (int, error) {
	return x.only(name, x.matches(name, spelling.same, spelling.finds))
}

// FindField is [Index.Find] for the name of a Go struct's field.
func (x *Index) FindField(name string) (int, error) {
	return x.only(name, x.matches(name, spelling.same, spelling.fieldFinds))
}

// Same returns the one column that is the same as name, or -1.
func (x *Index) Same(name string) int {
	if found := x.matches(name, spelling.same); len(found) == 1 {
		return found[0]
	}
	return -1
}

// Exact returns the first column with exactly this name, or -1.
func (x *Index) Exact(name string) int {
	if i, ok := x.exact[name]; ok {
		return i
	}
	return -1
}

// FieldsFinding returns those of the names that, as Go fields, would find a lone column of this name.
func (x *Index) FieldsFinding(column string) []int {
	return x.matches(column, spelling.same, func(column, field spelling) bool { return field.fieldFinds(column) })
}

// matches returns the columns of the closest kind of match that there is. The relations come closest first.
func (x *Index) matches(name string, relations ...func(name, column spelling) bool) []int {
	if i := x.Exact(name); i >= 0 {
		return []int{i}
	}
	x.once.Do(x.spellAll)
	wanted := spell(name)
	candidates := x.byLetters[wanted.letters]
	var found []int
	for _, i := range candidates {
		if strings.EqualFold(name, x.have[i]) {
			found = append(found, i)
		}
	}
	for _, related := range relations {
		if len(found) > 0 {
			break
		}
		for _, i := range candidates {
			if related(wanted, x.spellings[i]) {
				found = append(found, i)
			}
		}
	}
	return found
}

func (x *Index) spellAll() {
	x.spellings = make([]spelling, len(x.have))
	x.byLetters = make(map[string][]int, len(x.have))
	for i, name := range x.have {
		s := spell(name)
		x.spellings[i] = s
		x.byLetters[s.letters] = append(x.byLetters[s.letters], i)
	}
}

func (x *Index) only(name string, found []int) (int, error) {
	switch len(found) {
	case 0:
		return -1, &NotFoundError{name, x.have}
	case 1:
		return found[0], nil
	}
	err := &AmbiguousError{Name: name}
	for _, i := range found {
		err.Matches = append(err.Matches, x.have[i])
	}
	return -1, err
}

// Same reports whether a and b name the same column.
func Same(a, b string) bool { return a == b || spell(a).same(spell(b)) }

// Differ reports whether a and b, which one name has found, are nevertheless
// two things, because each has signs of its own: "price ($)" and "price (€)".
func Differ(a, b string) bool {
	x, y := spell(a), spell(b)
	return x.letters == y.letters && x.signs != y.signs && x.signs != "" && y.signs != ""
}

// WithSigns returns the first of have that differs from name by its signs alone, or "".
func WithSigns(name string, have []string) string {
	wanted := spell(name)
	for _, other := range have {
		if s := spell(other); s.sameWords(wanted) && s.signs != wanted.signs {
			return other
		}
	}
	return ""
}

// Pair lines up two sets of columns: at[i] is the place among found of the column that is the
// same as known[i], or -1. No place is used twice, and rest lists those that are not used.
// Names that could be paired in two ways are left unpaired.
func Pair(known, found []string) (at, rest []int) {
	at = slices.Repeat([]int{-1}, len(known))
	index := NewIndex(known)
	for k, name := range found {
		if i := index.Exact(name); i >= 0 && at[i] < 0 {
			at[i] = k
		} else {
			rest = append(rest, k)
		}
	}
	if len(rest) == 0 {
		return at, nil
	}
	var open []int
	for i, k := range at {
		if k < 0 {
			open = append(open, i)
		}
	}
	openKnown, openFound := NewIndex(pick(known, open)), NewIndex(pick(found, rest))
	var unpaired []int
	for r, k := range rest {
		if o := openKnown.Same(found[k]); o >= 0 && openFound.Same(known[open[o]]) == r {
			at[open[o]] = k
		} else {
			unpaired = append(unpaired, k)
		}
	}
	return at, unpaired
}

func pick(names []string, places []int) []string {
	picked := make([]string, len(places))
	for i, at := range places {
		picked[i] = names[at]
	}
	return picked
}

// An AmbiguousError reports a name that finds several columns equally well.
type AmbiguousError struct {
	Name    string
	Matches []string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%q could mean any of the columns %s: spell it exactly, or tag the field with `col:%q`",
		e.Name, List(e.Matches), e.Matches[0])
}

// A NotFoundError reports a name that matches nothing.
type NotFoundError struct {
	Name string
	Have []string
}

func (e *NotFoundError) Error() string {
	if len(e.Have) == 0 {
		return fmt.Sprintf("no column %q: there are no columns", e.Name)
	}
	if near := Nearest(e.Name, e.Have); near != "" {
		return fmt.Sprintf("no column %q; did you mean %q? The columns are %s", e.Name, near, List(e.Have))
	}
	return fmt.Sprintf("no column %q; the columns are %s", e.Name, List(e.Have))
}
