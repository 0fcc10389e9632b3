package query

import (
	"strings"

	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A File is what a query reads at a path.
type File struct {
	Path    string
	Format  string         // "csv", "json", "parquet", "xlsx", or "" for that of the path's extension
	Options map[string]any // by DuckDB's names, in lower case; a list of text is a []string
}

// readers gives the format that each of DuckDB's functions reads.
var readers = map[string]string{
	"read_csv": "csv", "read_csv_auto": "csv", "read_parquet": "parquet", "parquet_scan": "parquet",
	"read_json": "json", "read_json_auto": "json", "read_ndjson": "json", "read_xlsx": "xlsx",
}

// reader binds read_csv and its kin, which take a path and then options.
func (b *binder) reader(tree *syntax.TableCall, format string) (*relation, error) {
	name, args := build.FunctionName(tree.Call), tree.Call.Args
	if len(args) == 0 || tree.Ordinality {
		return nil, syntax.Errorf(tree.Call, `%s takes a path, and no "with ordinality"`, name)
	}
	value, err := b.constant(args[0], name)
	if err != nil {
		return nil, err
	}
	paths, _ := textsOf(value)
	if value.Type.Kind == column.String && !value.IsNullConstant() {
		paths = []string{value.Value.Str(0)}
	}
	if paths == nil {
		return nil, syntax.Errorf(args[0], "%s takes a path, or a list of them", name)
	}
	options := map[string]any{}
	for _, arg := range args[1:] {
		if err := b.addOption(options, arg, name); err != nil {
			return nil, err
		}
	}
	rows, err := b.files(paths, format, options)
	if err != nil {
		return nil, syntax.Locate(tree, err)
	}
	r := &relation{rows: rows}
	return r, syntax.Locate(tree, r.add(name, tree.Alias, rows.Columns))
}

// files returns the rows at some paths, with their columns matched by name.
func (b *binder) files(paths []string, format string, options map[string]any) (all *build.Rows, _ error) {
	for _, path := range paths {
		node, err := b.outside(b.tables.File(File{path, format, options}))
		if err != nil {
			return nil, err
		}
		rows := b.step.StartApart(node)
		if all == nil {
			all = rows
			continue
		}
		if err := alignColumns([2]*build.Rows{all, rows}, &syntax.SetOp{ByName: true}); err != nil {
			return nil, err
		}
		all.Unite(all.Then, rows)
	}
	return all, nil
}

// addOption binds "name = value" or "name := value".
func (b *binder) addOption(options map[string]any, arg syntax.Expr, function string) error {
	option, _ := arg.(*syntax.NamedArg)
	if equality, is := arg.(*syntax.Binary); is && equality.Op == "=" {
		if name, is := equality.X.(*syntax.Name); is {
			option = &syntax.NamedArg{Name: strings.Join(name.Parts, "."), X: equality.Y}
		}
	}
	if option == nil {
		return syntax.Errorf(arg, "after its path, %s takes options, as in filename = true", function)
	}
	name := strings.ToLower(option.Name)
	if _, given := options[name]; given {
		return syntax.Errorf(arg, "the option %s is given twice", name)
	}
	value, err := b.constant(option.X, function)
	if err != nil {
		return err
	}
	options[name] = value.Value.Value(0)
	if texts, is := textsOf(value); is {
		options[name] = texts
	}
	return nil
}
