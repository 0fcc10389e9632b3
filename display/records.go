package display

import (
	"maps"
	"reflect"
	"slices"

	"github.com/sluice/sluice/display/internal/pretty"
	"github.com/sluice/sluice/display/internal/table"
)

// A field is a column of a struct type: the way to it leads through embedded structs.
type field struct {
	table.Column
	path []int
}

// fieldsOf lists the columns of a struct, or a pointer to one. Other types, and
// those that give their own text, have none.
func fieldsOf(t reflect.Type) []field {
	if pretty.Describes(t) {
		return nil
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var fields []field
	for _, f := range pretty.Fields(t) {
		var promoted []field
		if f.Anonymous && f.Type.Kind() == reflect.Struct {
			promoted = fieldsOf(f.Type)
		}
		for _, p := range promoted {
			fields = append(fields, field{p.Column, slices.Concat(f.Index, p.path)})
		}
		if promoted == nil {
			fields = append(fields, field{table.Column{Name: f.Name, Type: pretty.TypeName(f.Type)}, f.Index})
		}
	}
	return fields
}

func columnsOf(fields []field) []table.Column {
	columns := make([]table.Column, len(fields))
	for i, f := range fields {
		columns[i] = f.Column
	}
	return columns
}

// valuesOf returns a record's fields, all missing if it is a nil pointer.
func valuesOf(record reflect.Value, fields []field) []any {
	values := make([]any, len(fields))
	record = reflect.Indirect(record)
	if !record.IsValid() {
		return values
	}
	for i, f := range fields {
		v := record
		for _, index := range f.path {
			v = pretty.Field(v, index)
		}
		values[i] = v.Interface()
	}
	return values
}

// recordType returns the type that all the elements of a slice or array have, looking
// into interfaces as for the result of Collect, or nil if there is no such type.
func recordType(list reflect.Value) reflect.Type {
	if kind := list.Kind(); kind != reflect.Slice && kind != reflect.Array || list.Len() == 0 {
		return nil
	}
	t := list.Type().Elem()
	if t.Kind() != reflect.Interface {
		return t
	}
	t = reflect.TypeOf(list.Index(0).Interface())
	for _, element := range list.Seq2() {
		if reflect.TypeOf(element.Interface()) != t {
			return nil
		}
	}
	return t
}

var untypedRecord = reflect.TypeFor[map[string]any]()

// isRecords reports whether v is a list that reads best as a table.
func isRecords(v reflect.Value) bool {
	t := recordType(v)
	return t != nil && (len(fieldsOf(t)) > 0 || t == untypedRecord && reflect.ValueOf(v.Index(0).Interface()).Len() > 0)
}

func recordsTable(list reflect.Value, limit int) *table.Table {
	t := &table.Table{Total: int64(list.Len())}
	records := make([]any, min(list.Len(), limit))
	for i := range records {
		records[i] = list.Index(i).Interface()
	}
	if fields := fieldsOf(recordType(list)); fields != nil {
		t.Columns = columnsOf(fields)
		for _, record := range records {
			t.Rows = append(t.Rows, valuesOf(reflect.ValueOf(record), fields))
		}
		return t
	}

	types := map[string]string{}
	for _, record := range records {
		for name, value := range record.(map[string]any) {
			types[name] = commonType(types[name], value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		t.Columns = append(t.Columns, table.Column{Name: name, Type: types[name]})
	}
	for _, record := range records {
		row := make([]any, len(t.Columns))
		for c, column := range t.Columns {
			row[c] = record.(map[string]any)[column.Name]
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// commonType names the type of a column that had the type soFar before value was seen.
func commonType(soFar string, value any) string {
	if value == nil {
		return soFar
	}
	if name := pretty.TypeName(reflect.TypeOf(value)); soFar == "" || soFar == name {
		return name
	}
	return "any"
}

// mapTable has a row for each key, in order. A struct value's fields are columns.
func mapTable(m reflect.Value, limit int) *table.Table {
	t := &table.Table{Total: int64(m.Len())}
	fields := fieldsOf(m.Type().Elem())
	t.Columns = append([]table.Column{{Name: "Key", Type: pretty.TypeName(m.Type().Key())}}, columnsOf(fields)...)
	if fields == nil {
		t.Columns = append(t.Columns, table.Column{Name: "Value", Type: pretty.TypeName(m.Type().Elem())})
	}
	for _, entry := range pretty.Entries(m)[:min(m.Len(), limit)] {
		values := []any{entry.Value.Interface()}
		if fields != nil {
			values = valuesOf(entry.Value, fields)
		}
		t.Rows = append(t.Rows, append([]any{entry.Key.Interface()}, values...))
	}
	return t
}
