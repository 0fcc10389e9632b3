package json

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/names"
)

// A member is a key, and the field that takes its value, or -1.
type member struct {
	key   string
	field int
	rank  rank
	// rival, if not empty, is another key that suits the field just as well, though it is another thing.
	rival string
	lead  lead
	// isFileColumn says that the key has the name of the column of each row's file, and so must not turn up.
	isFileColumn bool
}

// A rank says how well a key suits a field of a Go struct. The lowest is the best.
type rank uint8

const (
	exactKey   rank = iota
	sameKey         // as in "user_id" for UserID
	columnName      // of a field whose tag names another key; version 1 wrote those
	looseKey        // as in "cost $" for Cost
)

// fieldKeys matches keys to the fields of a Go struct.
type fieldKeys struct {
	fields  column.Schema
	keys    *names.Index
	columns *names.Index
	chosen  [][]int // for each field, the members that fill it
	filler  []int   // for each field, the member that has filled it in the present object
}

func newFieldKeys(fields column.Schema) *fieldKeys {
	keys := make([]string, len(fields))
	for k := range fields {
		if !fields[k].JSON().Hidden {
			keys[k] = fields[k].Key()
		}
	}
	return &fieldKeys{
		fields: fields, keys: names.NewIndex(keys), columns: fields.Index(),
		chosen: make([][]int, len(fields)), filler: make([]int, len(fields)),
	}
}

// match returns the field that key suits, or -1.
func (f *fieldKeys) match(key string) (field int, _ rank) {
	found := f.keys.FieldsFinding(key)
	if key != "" && len(found) == 1 {
		switch wanted := f.fields[found[0]].Key(); {
		case key == wanted:
			return found[0], exactKey
		case names.Same(key, wanted):
			return found[0], sameKey
		}
		return found[0], looseKey
	}
	if k := f.columns.Exact(key); k >= 0 && !f.fields[k].JSON().Hidden {
		return k, columnName
	}
	return -1, 0
}

func (d *decoder) addMember(m member) int {
	if d.index == nil {
		d.index = map[string]int{}
	}
	m.lead = leadOf(m.key)
	d.index[m.key] = len(d.members)
	d.members = append(d.members, m)
	return len(d.members) - 1
}

// findMember returns the member of a key, or -1. A Go struct's decoder learns them as they come.
// Keys share a field only if they are the same name. Of others, the one that suits it best has it.
func (d *decoder) findMember(key []byte) int {
	if m, known := d.index[string(key)]; known {
		return m
	}
	if d.keys == nil {
		return -1
	}
	m := member{key: string(key)}
	m.field, m.rank = d.keys.match(m.key)
	if m.field < 0 && len(d.members) > maxFields {
		return -1
	}
	if m.field < 0 {
		return d.addMember(m)
	}
	for _, place := range d.keys.chosen[m.field] {
		switch other := &d.members[place]; {
		case other.field < 0 || names.Same(other.key, m.key):
		case other.rank < m.rank:
			return d.addMember(member{key: m.key, field: -1})
		case other.rank > m.rank:
			other.field = -1
		default:
			m.rival = other.key
		}
	}
	d.keys.chosen[m.field] = append(d.keys.chosen[m.field], len(d.members))
	return d.addMember(m)
}

// bestMember returns the member that suits a field best, or -1.
func (d *decoder) bestMember(field int) int {
	best := -1
	for _, m := range d.keys.chosen[field] {
		if d.members[m].field >= 0 && (best < 0 || d.members[m].rank < d.members[best].rank) {
			best = m
		}
	}
	return best
}

func (d *decoder) decodeObject(l *lexer, v *column.Vector) (err error) {
	at, m, more := l.at, -1, false
	for more, err = l.enter('}'); more; more, err = l.next('}') {
		m++ // keys mostly come in one order
		l.peek()
		if next := d.takeUsual(l, v, m); next > m {
			m = next - 1
			continue
		}
		var key []byte
		if m < len(d.members) && d.members[m].lead.isAt(l.data, l.at) {
			l.at += len(d.members[m].lead.text)
		} else if key, err = l.key(); err != nil {
			return err
		} else {
			m = d.findMember(key)
		}
		switch {
		case m < 0 && d.guessed:
			return &misfit{at: l.at, path: joinPath(d.path, string(key)), reason: "a new key", widens: true}
		case m >= 0 && d.members[m].isFileColumn:
			return &misfit{at: l.at, path: d.members[m].key, reason: "the file has this key already: choose another FileColumn"}
		case m < 0 || d.members[m].field < 0:
			err = l.skip()
		default:
			err = d.decodeMember(l, v, m)
		}
		if err != nil {
			return err
		}
	}
	for k := 0; k < len(d.fields) && err == nil; k++ {
		switch f := d.fields[k]; {
		case v.Children[k].Len > v.Len:
		case f.inline != nil && f.inline.wantsAny(&lexer{data: l.data, at: at}):
			err = f.inline.decodeObject(&lexer{data: l.data, at: at, depth: l.depth}, v.Children[k])
		default:
			err = f.missing(at, v.Children[k])
		}
	}
	v.EndStruct()
	return err
}

// decodeMember reads the value of member m into its field. Of a repeated key, the last value counts.
func (d *decoder) decodeMember(l *lexer, v *column.Vector, m int) error {
	this := &d.members[m]
	k := this.field
	filled := v.Children[k].Len > v.Len
	if d.keys != nil {
		rival := this.rival
		if earlier := &d.members[d.keys.filler[k]]; filled && earlier != this {
			if earlier.rank < this.rank {
				return l.skip()
			}
			if earlier.rank == this.rank {
				rival = earlier.key
			}
		}
		if rival != "" {
			return d.refuse(l.at, fmt.Sprintf("the field %s could mean the key %q or %q: tag it, as in `json:%q`", d.typ.Fields[k].Name, rival, this.key, this.key))
		}
		d.keys.filler[k] = m
	}
	if filled {
		truncate(v.Children[k], v.Len)
	}
	field := d.fields[k]
	l.peek()
	if end := field.plain.take(l.data, l.at, v.Children[k]); end >= 0 {
		l.at = end
		return nil
	}
	if field.mayBeOld {
		field.age = column.AgeOf(true, this.key, d.typ.Fields[k].Name)
	}
	return field.decode(l, v.Children[k])
}

// inlineDecoder returns the decoder that finds the members of the embedded pointer f among those of an outer object.
func inlineDecoder(s *Shape, f column.Field, outer column.Schema, path string, o *Options) (*decoder, error) {
	fields := slices.Clone(f.Type.Fields)
	for k := range fields {
		fields[k].Tag.Hidden = fields[k].Tag.Hidden || hasKey(outer, fields[k].Key())
	}
	return declaredDecoder(s, column.Field{Type: column.StructOf(fields)}, path, o)
}

// wantsAny reports whether d takes any member of the next value of l, which is a valid object.
func (d *decoder) wantsAny(l *lexer) bool {
	for _, f := range d.fields {
		if f.inline != nil && f.inline.wantsAny(&lexer{data: l.data, at: l.at}) {
			return true
		}
	}
	for more, _ := l.enter('}'); more; more, _ = l.next('}') {
		key, _ := l.key()
		if m := d.findMember(key); m >= 0 && d.members[m].field >= 0 {
			return true
		}
		_ = l.skip()
	}
	return false
}

// NeedsWholeRecords reports whether the Go struct record cannot take JSON's keys as columns, one for
// each field: it reads itself, or has an embedded pointer whose members stand among the keys.
func NeedsWholeRecords(record *column.Type, keys []string) bool {
	return record.UnmarshalsJSON() || slices.ContainsFunc(record.Fields, func(f column.Field) bool {
		return f.Tag.Inline && !slices.ContainsFunc(keys, func(key string) bool { return names.Same(key, f.Name) })
	})
}
