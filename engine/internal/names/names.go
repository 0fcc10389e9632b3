// Package names finds the column or key that a user means, and the nearest one
// when there is none.
package names

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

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

// Find returns the index of name in have. It matches exactly, else ignoring case,
// else ignoring spaces and punctuation too, where that is unambiguous.
func Find(name string, have []string) (int, error) {
	if i := slices.Index(have, name); i >= 0 {
		return i, nil
	}
	for _, simplify := range []func(string) string{strings.ToLower, Fold} {
		want := simplify(name)
		var matches []string
		for _, candidate := range have {
			if want != "" && simplify(candidate) == want {
				matches = append(matches, candidate)
			}
		}
		if len(matches) == 1 {
			return slices.Index(have, matches[0]), nil
		}
		if len(matches) > 1 {
			return -1, fmt.Errorf("%q could mean any of the columns %s: spell it exactly, or tag the field with `col:%q`",
				name, List(matches), matches[0])
		}
	}
	return -1, &NotFoundError{name, have}
}

// Fold keeps a name's letters and digits, in lower case.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Nearest returns the candidate that name is most likely a slip for, or "".
func Nearest(name string, candidates []string) string {
	want := Fold(name)
	best, least := "", len([]rune(want))/3+2
	for _, candidate := range candidates {
		if d := distance([]rune(want), []rune(Fold(candidate))); d < least && d < len(want) {
			best, least = candidate, d
		}
	}
	if best != "" || len(want) < 3 {
		return best
	}
	for _, candidate := range candidates {
		if strings.Contains(Fold(candidate), want) {
			return candidate
		}
	}
	return ""
}

// distance counts the insertions, deletions, changes and swaps of neighbours between a and b.
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range old {
		old[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, old, row = old, row, older
	}
	return old[len(b)]
}

// List quotes names for a message, and cuts a long list short.
func List(names []string) string {
	const most = 20
	quoted := make([]string, min(len(names), most))
	for i := range quoted {
		quoted[i] = strconv.Quote(names[i])
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}
