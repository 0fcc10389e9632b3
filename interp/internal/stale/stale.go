// Package stale finds the results that rest on a declaration that has since been changed.
//
// Declaring a name again makes a new one, and what was made from the old keeps the old.
// So after `limit := 5`, `big := sales.Filter(...)` and `limit := 15`, big is stale.
//
// A [Tracker] follows the steps of each cell, and keeps a record for each declaration:
// a fingerprint of its value (fingerprint.go), and the records that it was made from.
// When a step uses a name, audit.go walks those records and compares each with the
// present meaning of its name.
package stale

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/source"
)

// A record is what is remembered of a declaration. It outlasts the value, which it does not hold on to.
type record struct {
	name   string
	decl   *source.Decl // nil once the name has another meaning
	value  fingerprint  // from then on
	made   site
	recipe fingerprint // of the steps that gave it its value
	basis  []use
	// text is the step that declared it. edited says that its cell has run again without that step.
	text   string
	edited bool
	// assigned is the last step that changed it, unless that made a lazy result from its own old one.
	assigned assignment
	// inputIn is the last cell that gave it a value and then made another variable from it.
	inputIn *source.Origin
	// earlier are the meanings of the name that it was made from, as by `sales := sales.Filter(...)`, oldest first.
	earlier []*record
	// lazy is set for a function, a DataSet or their like, which give their results later.
	lazy bool
}

// A use is a step's use of a record.
type use struct {
	of *record
	at site
	// taken is set if the step built a lazy result from the value itself, as Filter("n > ?", limit) does.
	// A function would see a later assignment, and this result does not.
	taken *snapshot
}

type assignment struct {
	at     site
	recipe fingerprint
}

// A snapshot is the state of a variable when a step read it.
type snapshot struct {
	assigned assignment
	value    fingerprint
}

// A site is where a step was written.
type site struct {
	source.Place
	cellID string
}

// A Tracker follows the cells of a session. Its zero value is ready to use.
type Tracker struct {
	current map[string]*record
	// latest is the last run of each of a notebook's cells, whose number is the one on the screen.
	latest map[string]*source.Origin
}

// A Cell is a piece of code that has run.
type Cell struct {
	Steps []check.Step
	// ID is the same for each run of a notebook's cell, and may be empty.
	ID string
	// FailedAt is an offset from which the statements may not have run, or -1.
	FailedAt int
	// Shown is the variable _, if the last step has given it a value.
	Shown *source.Decl
}

// Follow notes what a cell has declared and changed. It gives a warning if the cell has used something stale, and else "".
func (t *Tracker) Follow(cell Cell) (warning string) {
	records := map[*source.Decl]*record{}
	recordOf := func(d *source.Decl) *record {
		if records[d] == nil {
			records[d] = newRecord(d)
		}
		return records[d]
	}
	// These are looked up first, since the cell may give their names away before it uses them.
	for _, step := range cell.Steps {
		for _, d := range slices.Concat(step.Reads, step.Captures, step.Sets, step.Changes) {
			if r := t.current[d.Title()]; r != nil && r.decl.Link == d.Link {
				records[d], r.decl = r, d
			}
		}
	}

	t.noteRun(cell)
	found := &findings{latest: t.latest}
	for i, step := range cell.Steps {
		at := site{step.Place, cell.ID}
		var uses []use
		makesLazy := slices.ContainsFunc(slices.Concat(step.Sets, step.Changes), func(d *source.Decl) bool { return recordOf(d).lazy })
		for _, d := range slices.Concat(step.Reads, step.Captures) {
			u := use{of: recordOf(d), at: at}
			if makesLazy && d.Kind == source.Var && slices.Contains(step.Reads, d) && !slices.Contains(step.Changes, d) {
				u.taken = &snapshot{u.of.assigned, u.of.plainValue()}
			}
			if u.of.assigned.at.Origin == at.Origin && len(step.Sets) > 0 && !slices.Contains(step.Sets, d) {
				u.of.inputIn = step.Place.Origin
			}
			uses = append(uses, u)
			if step.Offset >= 0 {
				newAudit(t, found, at).isStale(recordOf(d))
			}
		}
		if cell.FailedAt >= 0 && step.Offset >= cell.FailedAt {
			continue
		}
		if i == len(cell.Steps)-1 && cell.Shown != nil {
			step.Sets, step.Names = []*source.Decl{cell.Shown}, []*source.Decl{cell.Shown}
		}
		recipe := fingerprintOf(step.Text)
		for _, d := range step.Reads {
			recipe = recipe.with(recordOf(d).summary())
		}
		for _, d := range step.Sets {
			r := recordOf(d)
			if !slices.Contains(step.Reads, d) {
				r.basis = nil
			}
			refines := r.lazy && slices.ContainsFunc(uses, func(u use) bool { return u.of == r || u.of.restsOn(r, map[*record]bool{}) })
			if !refines {
				r.assigned = assignment{at, recipe}
			}
			if r.text == "" {
				r.text = step.Text
			}
			r.recipe = recipe
			r.addUses(uses)
		}
		for _, d := range step.Changes {
			r := recordOf(d)
			r.recipe = r.recipe.with(recipe)
			if !r.lazy {
				r.assigned = assignment{at, r.recipe}
			}
			r.addUses(uses)
		}
		for _, d := range step.Names {
			t.name(recordOf(d), at)
		}
	}
	return found.warning()
}

// noteRun notes the number of a notebook's cell, and whether it has been edited. Running `sales := sales.Filter(...)`
// again refines the last result, so after an edit that still has the filter which is no longer on the screen.
func (t *Tracker) noteRun(cell Cell) {
	if cell.ID == "" || len(cell.Steps) == 0 {
		return
	}
	origin := cell.Steps[0].Place.Origin
	if t.latest == nil {
		t.latest = map[string]*source.Origin{}
	}
	t.latest[cell.ID] = origin
	for _, step := range cell.Steps {
		for _, d := range step.Names {
			now := t.current[d.Title()]
			if now == nil || !now.lazy {
				continue
			}
			for _, r := range now.meanings()[1:] {
				if r.made.cellID == cell.ID && r.made.Origin != origin {
					r.edited = !slices.ContainsFunc(cell.Steps, func(s check.Step) bool { return s.Text == r.text })
				}
			}
		}
	}
}

func newRecord(d *source.Decl) *record {
	r := &record{name: d.Title(), decl: d, lazy: d.Kind == source.Func || d.Kind == source.Method}
	if d.Kind == source.Var {
		r.lazy = d.Value.Elem().Kind() == reflect.Func || d.Value.Type().Elem().Implements(reflect.TypeFor[interface{ Err() error }]())
	}
	return r
}

func (r *record) addUses(uses []use) {
	for _, u := range uses {
		r.basis = slices.DeleteFunc(r.basis, func(old use) bool { return old.of == u.of })
		if u.of != r {
			r.basis = append(r.basis, u)
		}
	}
}

// name makes r the meaning of its name.
func (t *Tracker) name(r *record, at site) {
	if t.current == nil {
		t.current = map[string]*record{}
	}
	old := t.current[r.name]
	t.current[r.name], r.made = r, at
	if old == nil || old == r {
		return
	}
	if r.name != check.Last && old.decl.Kind == source.Var && r.restsOn(old, map[*record]bool{}) {
		r.earlier = append(slices.Clip(old.earlier), old)
	}
	old.value, old.decl = old.plainValue(), nil
}

func (r *record) restsOn(other *record, seen map[*record]bool) bool {
	seen[r] = true
	return slices.ContainsFunc(r.basis, func(u use) bool { return u.of == other || !seen[u.of] && u.of.restsOn(other, seen) })
}
