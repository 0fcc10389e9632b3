package chunk

import "bytes"

// signatureBytes is how much of a file's start tells its format. A tar archive has its mark at offset 257.
const signatureBytes = 512

// OtherFormat says what a file that starts so is instead of text, and what reads it. It returns "" for text.
func OtherFormat(start []byte) string {
	const unpack = " archive: unpack it, and read the files in it"
	has := func(text string) bool { return bytes.Contains(start, []byte(text)) }
	begins := func(text string) bool { return bytes.HasPrefix(start, []byte(text)) }
	switch {
	case begins("SQLite format 3\x00"):
		return `this is a SQLite database: use ReadDatabase, with a query such as "select name from sqlite_master"`
	case begins("PAR1\x15"):
		return "this is a Parquet file: use ReadParquet"
	case begins("PK\x03\x04") && has("opendocument.spreadsheet"):
		return "this is an OpenDocument spreadsheet: save it as .xlsx and use ReadXLSX, or save it as CSV"
	case begins("PK\x03\x04") && (has("[Content_Types].xml") || has("xl/") || has("_rels/") || has("docProps/")):
		return "this is an Excel workbook: use ReadXLSX"
	case begins("PK\x03\x04"):
		return "this is a zip archive: give the file the extension .zip, or use ReadXLSX if it is a workbook"
	case begins("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
		return "this is an .xls workbook, or one with a password: save it as .xlsx without one, and use ReadXLSX"
	case begins("\x1f\x8b"):
		return "this is gzip data: give the file the extension .gz"
	case begins("\x28\xb5\x2f\xfd"):
		return "this is zstd data: give the file the extension .zst"
	case begins("\xfd7zXZ\x00"):
		return "this is xz data: give the file the extension .xz"
	case begins("BZh") && bytes.Index(start, []byte("1AY&SY")) == 4:
		return "this is bzip2 data: give the file the extension .bz2"
	case len(start) > 262 && string(start[257:262]) == "ustar" && has("\x00"):
		return "this is a tar" + unpack
	case begins("7z\xbc\xaf\x27\x1c"):
		return "this is a 7z" + unpack
	case begins("Rar!\x1a\x07"):
		return "this is a RAR" + unpack
	case begins("\x04\x22\x4d\x18"):
		return "this is LZ4 data, which Sluice does not read: unpack it with lz4 -d"
	case begins("%PDF-1."), begins("%PDF-2."):
		return "this is a PDF document, which Sluice does not read: export its table as CSV"
	case begins("\xff\xfe\x00\x00"), begins("\x00\x00\xfe\xff"):
		return "this is UTF-32 text, which Sluice does not read: convert it with iconv -f utf-32 -t utf-8"
	case begins("ARROW1\x00"), begins("\xff\xff\xff\xff") && has("\x00"), begins("Obj\x01"), begins("ORC") && has("\x00"):
		return "this is an Arrow, Avro or ORC file, which Sluice does not read: convert it to Parquet"
	case len(start) > 12 && string(start[8:12]) == "DUCK" && has("\x00"):
		return "this is a DuckDB database: copy its table to Parquet, and use ReadParquet"
	}
	return ""
}
