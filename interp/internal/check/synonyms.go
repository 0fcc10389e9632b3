package check

import (
	"go/types"
	"slices"
	"strings"

	"github.com/sluice/sluice/interp/internal/library"
)

// synonyms gives Sluice's way for the methods that people know from SQL, pandas, Polars and Spark.
var synonyms = []struct{ names, use string }{
	{"sort sortby sortvalues", `OrderBy("column desc")`},
	{"limit take top", "First(n)"},
	{"where query", `Filter("condition")`},
	{"show display", "Print(), or end the cell with the DataSet"},
	{"columns dtypes info printschema", "Schema(), or %schema"},
	{"len size length shape", "Count()"},
	{"mean avg average", `Agg("avg(column)")`},
	{"median", `Agg("median(column)")`},
	{"aggregate summarize", `Agg("sum(column) as total")`},
	{"valuecounts", `GroupBy("column").Count()`},
	{"unique dropduplicates", "Distinct(columns...)"},
	{"assign mutate addcolumn", `WithColumn("name", "expression")`},
	{"merge innerjoin", `Join(other).On("key")`},
	{"leftjoin", `LeftOuterJoin(other).On("key")`},
	{"rightjoin", `RightOuterJoin(other).On("key")`},
	{"fulljoin outerjoin", `FullOuterJoin(other).On("key")`},
	{"concat append unionall", "Union(others...)"},
	{"dropna", "DropNull(columns...)"},
	{"fillna", `FillNull("column", value)`},
	{"melt", "Unpivot(nameColumn, valueColumn, columns...)"},
	{"explode", `Unnest("column")`},
	{"resample", `GroupBy("time_bucket(interval 1 hour, column) as hour"), and FillGaps for the empty ones`},
	{"rolling", `WithColumn("mean", "avg(column) over (order by at rows 6 preceding)")`},
	{"shift diff", `WithColumn("before", "lag(column) over (order by at)")`},
	{"ffill", `WithColumn("column", "last_value(column ignore nulls) over (order by at)")`},
	{"tocsv", "WriteCSV(path)"},
	{"toparquet", "WriteParquet(path)"},
	{"toexcel", "WriteXLSX(path)"},
}

// synonym advises on a method that a DataSet or a grouping lacks, or gives "".
func synonym(receiver types.Type, members []string, name string) string {
	if !slices.Contains([]string{"*" + library.EnginePath + ".DataSet", "*" + library.EnginePath + ".Grouping"}, receiver.String()) {
		return ""
	}
	name = strings.ToLower(strings.ReplaceAll(name, "_", ""))
	for _, s := range synonyms {
		method, _, _ := strings.Cut(s.use, "(")
		if slices.Contains(strings.Fields(s.names), name) && slices.Contains(members, method) {
			return "; use " + s.use
		}
	}
	return ""
}
