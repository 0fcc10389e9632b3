package engine

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/query"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// formats gives the format of each extension.
var formats = map[string]string{
	".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json", ".parquet": "parquet", ".xlsx": "xlsx",
}

// readFile reads a path in a format, or in that of its extension.
func (e *Environment) readFile(file query.File) (*DataSet, error) {
	at, err := vfs.Parse(file.Path)
	if err != nil {
		return nil, err
	}
	format := cmp.Or(file.Format, formats[at.Extension()])
	if format == "" {
		if format, err = e.formatOfFiles(at); err != nil {
			return nil, err
		}
	}
	switch format {
	case "csv":
		return readWithOptions(e.ReadCSV, file)
	case "json":
		return readWithOptions(e.ReadJSON, file)
	case "parquet":
		return readWithOptions(e.ReadParquet, file)
	}
	return readWithOptions(e.ReadXLSX, file)
}

// optionFields gives the field of a reader's options that each of DuckDB's options sets.
var optionFields = map[string]string{
	"all_varchar": "AllText", "comment": "Comment", "delim": "Delimiter", "encoding": "Charset", "escape": "Escape", "filename": "FileColumn",
	"header": "Header", "names": "Names", "null_padding": "PadShortRows", "nullstr": "Null", "quote": "Quote", "sep": "Delimiter",
	"sheet": "Sheet", "skip": "SkipLines",
}

func readWithOptions[Options any](read func(any, ...Options) *DataSet, file query.File) (*DataSet, error) {
	var options Options
	fields := reflect.ValueOf(&options).Elem()
	for _, name := range slices.Sorted(maps.Keys(file.Options)) {
		if alwaysOn := name == "union_by_name" || name == "hive_partitioning" || name == "auto_detect"; alwaysOn {
			if on, _ := file.Options[name].(bool); !on {
				return nil, fmt.Errorf("the option %s can only be true, since files are always read that way", name)
			}
			continue
		}
		fieldName, value := inGo(name, file.Options[name])
		field := fields.FieldByName(fieldName)
		if !field.IsValid() {
			known := slices.DeleteFunc(slices.Sorted(maps.Keys(optionFields)), func(name string) bool { return !fields.FieldByName(optionFields[name]).IsValid() })
			return nil, fmt.Errorf("the option %s is not supported: a query takes %s. For more, read the file in Go with %s, and name that DataSet here",
				name, strings.Join(known, ", "), fields.Type().Name())
		}
		if reflect.TypeOf(value) != field.Type() {
			return nil, fmt.Errorf("the option %s takes a value of type %s, not %v", name, field.Type(), value)
		}
		field.Set(reflect.ValueOf(value))
	}
	return read(file.Path, options), nil
}

// inGo returns the field and the value that mean the same as one of DuckDB's options.
func inGo(name string, value any) (string, any) {
	switch value := value.(type) {
	case int64:
		if name == "header" {
			return inGo(name, value != 0)
		}
		return optionFields[name], int(value)
	case bool:
		if name == "header" && !value {
			return "NoHeader", true
		}
		if name == "filename" {
			return "FileColumn", map[bool]string{true: "filename"}[value]
		}
	case string:
		switch {
		case name == "nullstr":
			return "Null", []string{value}
		case name == "quote" && value == "":
			return "Quote", NoQuote
		case value == `\t`:
			return optionFields[name], "\t"
		}
	}
	return optionFields[name], value
}

// formatOfFiles returns the one format that the files of a folder, a pattern or a zip file have.
func (e *Environment) formatOfFiles(at vfs.Location) (string, error) {
	files, err := at.Files(e.callContext(), false)
	if err != nil {
		return "", err
	}
	format := formats[files[0].Extension()]
	if format == "" || slices.ContainsFunc(files, func(f vfs.File) bool { return formats[f.Extension()] != format }) {
		return "", fmt.Errorf("the name %s does not tell its format: end it as the files do, as in 'logs/*.csv', or write read_csv(...), read_json(...) or read_parquet(...)", at)
	}
	return format, nil
}
