package plan

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
)

// passWithout passes on what is left of column c of the first input without the columns and fields of refs.
func (n *Node) passWithout(c int, refs []bind.Ref) {
	var paths [][]int
	for _, ref := range refs {
		if ref.Col == c {
			paths = append(paths, ref.Path)
		}
	}
	ref := bind.RefTo(n.visible(0), c)
	if f, left := without(ref.Field, paths); left {
		n.Schema, n.Origins = append(n.Schema, f), append(n.Origins, Origin{0, ref})
	}
}

// without returns f less the fields at paths in it, and whether anything is left.
func without(f column.Field, paths [][]int) (_ column.Field, left bool) {
	if len(paths) == 0 || slices.ContainsFunc(paths, func(path []int) bool { return len(path) == 0 }) {
		return f, len(paths) == 0
	}
	var fields column.Schema
	for k, inner := range f.Type.Fields {
		var rest [][]int
		for _, path := range paths {
			if path[0] == k {
				rest = append(rest, path[1:])
			}
		}
		if inner, left := without(inner, rest); left {
			fields = append(fields, inner)
		}
	}
	return column.Field{Name: f.Name, Type: column.StructOf(fields), Nullable: f.Nullable}, len(fields) > 0
}

// replaced returns f with the field at a path in it given the type of by. It stays of its Go type if it can.
func replaced(f column.Field, path []int, by column.Field) column.Field {
	if len(path) == 0 {
		by.Name = f.Name
		return by
	}
	fields := slices.Clone(f.Type.Fields)
	old := fields[path[0]]
	fields[path[0]] = replaced(old, path[1:], by)
	if now := fields[path[0]]; now.Type.Equal(old.Type) && (old.Nullable || !now.Nullable) {
		return f
	}
	return column.Field{Name: f.Name, Type: column.StructOf(fields), Nullable: f.Nullable}
}
