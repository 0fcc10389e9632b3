package stale

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/source"
)

// An audit walks the records that one step rests on.
type audit struct {
	*Tracker
	found *findings
	step  site
	stale map[*record]bool // those that were visited
}

func newAudit(t *Tracker, found *findings, step site) *audit {
	return &audit{Tracker: t, found: found, step: step, stale: map[*record]bool{}}
}

// isStale reports whether r rests on a changed declaration, and notes the cells that would bring it up to date.
func (a *audit) isStale(r *record) bool {
	if stale, visited := a.stale[r]; visited {
		return stale
	}
	a.stale[r] = false // Functions may use each other.
	if r.edited {
		a.stale[r] = true
		a.found.changed = appendNew(a.found.changed, "text of "+a.found.cellOf(r.made))
		a.redo(r, r.made)
	}
	for _, u := range r.basis {
		if a.isOutdated(r, u) {
			a.stale[r] = true
			a.redo(r, u.at)
		}
	}
	return a.stale[r]
}

// isOutdated reports whether user would get something else, if it made a use again.
func (a *audit) isOutdated(user *record, u use) bool {
	old, now := u.of, a.current[u.of.name]
	if now != nil && a.inUse(user) && servesEachCell(u, now) {
		return old != now && a.isStale(old)
	}
	if now != nil && wasAssignedSince(u) && !slices.Contains(now.earlier, old) {
		return a.missesAssignment(u, now)
	}
	if now == nil || now == old || old.decl != nil || old.name == check.Last || slices.Contains(now.earlier, old) || reusesName(user, u, now) {
		return a.isStale(old)
	}
	before, after := old.plainValue(), now.plainValue()
	plain := before != opaque && after != opaque
	switch {
	case plain && before == after:
		return a.isStale(now)
	case !plain && sameRecipes(old, now):
		if !a.isStale(old) {
			return false
		}
		a.isStale(now)
		return true
	}
	a.isStale(now)
	a.found.changed = appendNew(a.found.changed, old.name)
	for _, refined := range old.meanings()[min(len(now.meanings()), len(old.meanings())):] {
		ranAgain := refined.made.cellID != "" && slices.ContainsFunc(now.meanings(), func(r *record) bool { return r.made.cellID == refined.made.cellID })
		if !ranAgain {
			a.found.add(a.step, refined.name, refined.made)
		}
	}
	return true
}

// servesEachCell reports whether two cells have each given a variable a value for their own use, as in
// `path := "a.csv"; a := env.ReadCSV(path)` and then the same for b. To run the first again would change nothing.
func servesEachCell(u use, now *record) bool {
	first, second := u.of.made.Origin, now.assigned.at.Origin
	if u.taken != nil {
		first = u.taken.assigned.at.Origin
	} else if now == u.of {
		return false // A function sees the assignment.
	}
	return first == u.at.Origin && second != first && second == now.inputIn
}

// inUse reports whether r is the meaning of its name, or one that this was made from.
func (a *audit) inUse(r *record) bool {
	return r.decl != nil || r.name == check.Last || slices.Contains(a.current[r.name].earlier, r)
}

// wasAssignedSince reports whether a later cell has assigned to the variable whose value a use took.
func wasAssignedSince(u use) bool {
	if u.taken == nil || u.taken.assigned == u.of.assigned {
		return false
	}
	return !comesAfter(u.of.assigned.at, u.at)
}

// missesAssignment reports whether the value that a use took is not the one that the name has now.
func (a *audit) missesAssignment(u use, now *record) bool {
	same := u.taken.assigned.recipe == now.assigned.recipe
	if value := now.plainValue(); value != opaque && u.taken.value != opaque {
		same = value == u.taken.value
	}
	stale := a.isStale(now)
	if !same {
		a.found.changed = appendNew(a.found.changed, now.name)
	}
	return stale || !same
}

// redo notes a cell to run again for the sake of r, unless it has run again already.
// A refinement that ran again alone would add to the old one, so the cells of its earlier meanings come first.
func (a *audit) redo(r *record, at site) {
	inUse := a.inUse(r)
	if !inUse && sameRecipes(r, a.current[r.name]) {
		return
	}
	if inUse {
		for _, earlier := range r.earlier {
			a.found.add(a.step, r.name, earlier.made)
		}
	}
	a.found.add(a.step, r.name, at)
}

// reusesName reports whether the new meaning of a name was written to come after a use of the old, rather than to replace it.
func reusesName(user *record, u use, now *record) bool {
	// In a notebook, names such as n and rows serve many cells.
	otherCell := u.of.made.cellID != "" && now.made.cellID != "" && u.of.made.cellID != now.made.cellID
	return comesAfter(now.made, u.at) || otherCell && !user.lazy
}

// comesAfter reports whether a change was written in the same cell as a use, or below it in a script.
func comesAfter(change, use site) bool {
	laterInScript := use.Origin.File != "" && use.Origin.File == change.Origin.File && change.Line >= use.Line
	return use.Origin == change.Origin || laterInScript
}

func (r *record) meanings() []*record { return append(slices.Clip(r.earlier), r) }

// sameRecipes reports whether two meanings of a name were made alike, as far as the one with fewer refinements goes.
func sameRecipes(a, b *record) bool {
	as, bs := a.meanings(), b.meanings()
	n := min(len(as), len(bs))
	return slices.EqualFunc(as[:n], bs[:n], func(a, b *record) bool { return a.recipe == b.recipe })
}

// findings are what the audits of one cell have found, each list in the order in which it would be made again.
type findings struct {
	changed, stale, cells []string
	latest                map[string]*source.Origin // as in the Tracker
}

func (f *findings) add(step site, name string, at site) {
	if at.Origin != step.Origin {
		f.stale, f.cells = appendNew(f.stale, name), appendNew(f.cells, f.cellOf(at))
	}
}

func (f *findings) cellOf(p site) string {
	p.Origin = cmp.Or(f.latest[p.cellID], p.Origin)
	if p.Origin.File != "" {
		return p.Origin.File
	}
	return fmt.Sprint("cell ", p.Origin.Number)
}

func (f *findings) warning() string {
	if len(f.changed) == 0 || len(f.cells) == 0 {
		return ""
	}
	verb := "rests"
	if len(f.stale) > 1 {
		verb = "rest"
	}
	return fmt.Sprintf("stale result: %s %s on the old %s; run %s again", list(f.stale), verb, list(f.changed), list(f.cells))
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// list gives "a, b and c", and counts the items of a long list.
func list(items []string) string {
	const most = 8
	if len(items) > most {
		items = append(items[:most-1:most-1], fmt.Sprintf("%d more", len(items)-most+1))
	}
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
