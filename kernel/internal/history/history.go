// Package history remembers the cells of a kernel and answers history requests.
package history

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// session numbers the only session that a kernel knows of: its own.
const session = 1

// An Entry is one cell that was run.
type Entry struct {
	Number int
	Code   string
	Output *string // the text of its result, if it had one
}

// A Request is the content of a history_request.
type Request struct {
	Access string `json:"hist_access_type"`
	Output bool   `json:"output"`

	Session int `json:"session"` // these three are for range
	Start   int `json:"start"`
	Stop    int `json:"stop"`

	N       *int   `json:"n"`       // for tail and search
	Pattern string `json:"pattern"` // these two are for search
	Unique  bool   `json:"unique"`
}

// Answer selects from entries, which are in the order they ran, and returns the
// tuples of a history_reply.
func Answer(entries []Entry, r Request) ([][3]any, error) {
	entries = slices.Clone(entries)
	switch r.Access {
	case "range":
		entries = slices.DeleteFunc(entries, func(e Entry) bool {
			otherSession := r.Session != 0 && r.Session != session
			return otherSession || e.Number < r.Start || r.Stop > 0 && e.Number >= r.Stop
		})
	case "tail":
		entries = last(entries, r.N)
	case "search":
		entries = last(search(entries, r.Pattern, r.Unique), r.N)
	default:
		return nil, fmt.Errorf("hist_access_type is %q, want range, tail or search", r.Access)
	}
	tuples := make([][3]any, len(entries))
	for i, e := range entries {
		tuples[i] = [3]any{session, e.Number, e.Code}
		if r.Output {
			tuples[i][2] = [2]any{e.Code, e.Output}
		}
	}
	return tuples, nil
}

func last(entries []Entry, n *int) []Entry {
	if n == nil || *n < 0 || *n > len(entries) {
		return entries
	}
	return entries[len(entries)-*n:]
}

// search keeps the entries that match a pattern with the wildcards * and ?. Of
// equal ones, unique keeps the latest.
func search(entries []Entry, pattern string, unique bool) []Entry {
	if pattern == "" {
		pattern = "*"
	}
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	glob, err := regexp.Compile("(?s)^" + expression + "$")
	if err != nil {
		return nil // too long to match any cell
	}
	var found []Entry
	seen := map[string]bool{}
	for _, e := range slices.Backward(entries) {
		if glob.MatchString(e.Code) && !seen[e.Code] {
			found = append(found, e)
			seen[e.Code] = unique
		}
	}
	slices.Reverse(found)
	return found
}
