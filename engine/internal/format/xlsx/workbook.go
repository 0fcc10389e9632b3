// Package xlsx reads and writes Excel workbooks.
//
// A workbook is a zip archive of XML parts (workbook.go, styles.go, strings.go). sheet.go streams the
// cells of a worksheet, through scanner.go. survey.go finds its table with package outline, and what
// its columns hold (columns.go). source.go and reader.go give its rows to a job, and hours.go places the
// times of an hour that a zone repeats. write.go and write_cells.go write a workbook.
//
// The parts are streamed here because excelize gives a cell's type and format only from a
// sheet that it holds whole, and builds a written archive in memory.
package xlsx

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// A workbook is an open file.
type workbook struct {
	ctx    context.Context
	name   string
	stored vfs.RandomAccess
	parts  map[string]*zip.File // by their names in lower case
	// version changes with any part.
	version uint64

	sheets   []sheet
	date1904 bool
	// ours says that Sluice wrote the file last, so its table is all of its sheet, and its styles tell the columns' types.
	ours        bool
	styles      []style
	stringsPart string
	strings     *sharedStrings // nil until a cell needs them
}

type sheet struct {
	name, part string
	hidden     bool
}

// A program that saves a file puts its own name there, or at least adds a part.
const ourName, ourParts = "sluice", 6

func openWorkbook(ctx context.Context, file vfs.File) (*workbook, error) {
	open := file.OpenAt
	if file.Compressed() {
		open = file.Unpack
	}
	stored, err := open(ctx)
	if err != nil {
		return nil, err
	}
	w := &workbook{ctx: ctx, name: file.String(), stored: stored, parts: map[string]*zip.File{}}
	if err := w.readParts(); err != nil {
		w.close()
		return nil, w.fail(err)
	}
	return w, nil
}

func (w *workbook) close() {
	w.stored.Close()
	if w.strings != nil {
		w.strings.close()
	}
}

// fail names the file, unless its store has done so.
func (w *workbook) fail(err error) error {
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	if failed, ok := errors.AsType[*vfs.Error](err); ok {
		return failed
	}
	_, inflating := errors.AsType[flate.CorruptInputError](err)
	if inflating || errors.Is(err, zip.ErrChecksum) || errors.Is(err, zip.ErrFormat) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the workbook is damaged (%v)", err)
	}
	return fmt.Errorf("%s: %w", w.name, err)
}

// whyNoArchive explains a file that package zip refuses.
func (w *workbook) whyNoArchive() error {
	start := make([]byte, 512)
	n, err := w.stored.ReadAt(start, 0)
	switch other := chunk.OtherFormat(start[:n]); {
	case err != nil && err != io.EOF:
		return err
	case strings.HasPrefix(string(start), "PK"):
		return errors.New("the workbook is cut short or damaged")
	case other != "":
		return errors.New(other)
	}
	return errors.New("this is no .xlsx workbook: if it is text, use ReadCSV")
}

func (w *workbook) readParts() error {
	archive, err := zip.NewReader(w.stored, w.stored.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no part is ever unpacked by its name
		return w.whyNoArchive()
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	for _, f := range archive.File {
		w.parts[partName("", f.Name)] = f
		w.version = w.version*1_000_003 + uint64(f.CRC32)
	}
	root, err := w.relationships("")
	if err != nil {
		return err
	}
	main := root.ofType("officeDocument")
	switch {
	case w.parts["content.xml"] != nil && main == "":
		return errors.New("this is an OpenDocument file: save it as .xlsx")
	case strings.HasSuffix(main, ".bin"):
		return errors.New("this is an .xlsb workbook: save it as .xlsx")
	case main == "":
		return errors.New("this is a zip archive, but no workbook: for a workbook within it, give the archive the extension .zip")
	}
	return w.readBook(main)
}

func (w *workbook) readBook(main string) error {
	var book struct {
		Version struct {
			Program string `xml:"appName,attr"`
		} `xml:"fileVersion"`
		Settings struct {
			Date1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := w.decode(main, &book); err != nil {
		return err
	}
	related, err := w.relationships(main)
	if err != nil {
		return err
	}
	w.ours = book.Version.Program == ourName && len(w.parts) == ourParts
	w.date1904 = book.Settings.Date1904 == "1" || book.Settings.Date1904 == "true"
	for _, s := range book.Sheets {
		i := slices.IndexFunc(related, func(r relationship) bool { return r.ID == s.ID && r.Type == "worksheet" })
		if i >= 0 {
			w.sheets = append(w.sheets, sheet{s.Name, related[i].Target, s.State == "hidden" || s.State == "veryHidden"})
		}
	}
	if len(w.sheets) == 0 {
		return errors.New("the file has no worksheets")
	}
	w.stringsPart = related.ofType("sharedStrings")
	return w.readStyles(related.ofType("styles"))
}

// partName resolves a name that stands in the part from.
func partName(from, name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	if !strings.HasPrefix(name, "/") {
		name = path.Join("/", path.Dir(from), name)
	}
	return strings.ToLower(path.Clean(name)[1:])
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"` // only its last word is kept
	Target string `xml:"Target,attr"`
}

type relationships []relationship

// ofType returns the part of a type, or "".
func (all relationships) ofType(name string) string {
	if i := slices.IndexFunc(all, func(r relationship) bool { return r.Type == name }); i >= 0 {
		return all[i].Target
	}
	return ""
}

// relationships returns those of a part, or for "" those of the archive.
func (w *workbook) relationships(from string) (relationships, error) {
	dir, name := path.Split(from)
	var listed struct {
		All relationships `xml:"Relationship"`
	}
	if part := dir + "_rels/" + name + ".rels"; w.parts[part] != nil {
		if err := w.decode(part, &listed); err != nil {
			return nil, err
		}
	}
	for i, r := range listed.All {
		listed.All[i].Type, listed.All[i].Target = path.Base(r.Type), partName(from, r.Target)
	}
	return listed.All, nil
}

// decode reads a part that is small enough to hold whole.
func (w *workbook) decode(part string, into any) error {
	const most = 64 << 20
	if f := w.parts[part]; f != nil && f.UncompressedSize64 > most {
		return absurd(part+" unpacks", int64(f.UncompressedSize64))
	}
	content, err := w.open(part)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := xml.NewDecoder(content).Decode(into); err != nil {
		return fmt.Errorf("%s: %w", part, err)
	}
	return nil
}

// A real sheet unpacks to about ten times its size, and a very regular one to fifty.
const mostExpansion, alwaysAllowed = 200, 32 << 20

func absurd(what string, bytes int64) error {
	return fmt.Errorf("%s to over %d MB, which is out of all proportion to the file's size, so it is not read", what, bytes>>20)
}

// open starts to read a part. Package zip holds it to the size that it states.
func (w *workbook) open(part string) (io.ReadCloser, error) {
	f := w.parts[part]
	if f == nil {
		return nil, fmt.Errorf("the workbook is damaged: it lacks its part %s", part)
	}
	packed := min(f.CompressedSize64, uint64(w.stored.Size()))
	if f.UncompressedSize64 > max(alwaysAllowed, mostExpansion*packed) {
		return nil, absurd(part+" unpacks", int64(min(f.UncompressedSize64, 1<<62)))
	}
	content, err := f.Open()
	return vfs.Interruptible(w.ctx, content), err
}
