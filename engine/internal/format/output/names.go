package output

import (
	"fmt"

	"github.com/sluice/sluice/engine/internal/vfs"
)

// writers gives the call that writes the files of an extension, or "" if there is none.
var writers = map[string]string{
	".csv": "WriteCSV", ".tsv": "WriteCSV", ".json": "WriteJSON", ".jsonl": "WriteJSON", ".ndjson": "WriteJSON", ".txt": "WriteText",
	".parquet": "WriteParquet", ".pq": "WriteParquet", ".xlsx": "WriteXLSX", ".sqlite": "WriteDatabase", ".sqlite3": "WriteDatabase", ".db": "WriteDatabase",
	".xls": "", ".xlsm": "", ".xlsb": "", ".ods": "", ".tar": "", ".tgz": "", ".7z": "", ".rar": "", ".lz4": "", ".br": "",
	".duckdb": "", ".arrow": "", ".feather": "", ".avro": "", ".orc": "", ".pdf": "",
}

// CheckName refuses a file whose extension promises another format, which no program would then open.
func CheckName(at vfs.Location, format Format) error {
	right, known := writers[at.Extension()]
	isText := func(call string) bool { return call == "WriteCSV" || call == "WriteJSON" || call == "WriteText" }
	// Lines may be CSV or JSON that the user has made, and any text may be in a .txt file.
	asText := isText(right) && isText(format.Name()) && (right == "WriteText" || format.Name() == "WriteText")
	if !known || right == format.Name() || asText {
		return nil
	}
	remedy := "end the name in " + format.Extension()
	if right != "" {
		remedy = "use " + right + ", or " + remedy
	}
	return fmt.Errorf("%s: %s does not write the format of a %s file: %s", at, format.Name(), at.Extension(), remedy)
}
