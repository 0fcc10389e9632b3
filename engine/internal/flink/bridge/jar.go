package bridge

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/flate"
)

//go:embed bridge_gen.jar
var classes []byte

// A Program is the worker's executable file, compressed once for all jobs.
type Program struct {
	Hash    string
	archive []byte
}

// ReadProgram reads an executable file.
func ReadProgram(path string) (*Program, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var archive bytes.Buffer
	out, hash := newArchive(&archive), sha256.New()
	if err := errors.Join(add(out, "worker", io.TeeReader(file, hash)), out.Close()); err != nil {
		return nil, err
	}
	return &Program{Hash: hex.EncodeToString(hash.Sum(nil)), archive: archive.Bytes()}, nil
}

// A Jar is all that one job takes to the cluster.
type Jar struct {
	Graph   *Graph
	Work    []byte
	Files   []byte
	Rows    map[Subtask][]byte // the start of each one's InputFile
	Program *Program           // may be nil if every TaskManager has it from an earlier job
}

// Write writes the jar's bytes.
func (j *Jar) Write(w io.Writer) error {
	graph, err := json.Marshal(j.Graph)
	if err != nil {
		return err
	}
	out := newArchive(w)
	if err = merge(out, classes); err == nil && j.Program != nil {
		err = merge(out, j.Program.archive)
	}
	resources := map[string][]byte{"graph.json": graph, WorkFile: j.Work, FilesFile: j.Files}
	for subtask, rows := range j.Rows {
		resources["rows/"+subtask.String()] = rows
	}
	for name, content := range resources {
		if err == nil {
			err = add(out, name, bytes.NewReader(content))
		}
	}
	return errors.Join(err, out.Close())
}

func newArchive(w io.Writer) *zip.Writer {
	out := zip.NewWriter(w)
	out.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	return out
}

// add adds a resource of the job.
func add(out *zip.Writer, name string, content io.Reader) error {
	entry, err := out.Create("job/" + name)
	if err == nil {
		_, err = io.Copy(entry, content)
	}
	return err
}

// merge adds the files of another archive, without compressing them again.
func merge(out *zip.Writer, archive []byte) error {
	other, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	for i := 0; err == nil && i < len(other.File); i++ {
		err = out.Copy(other.File[i])
	}
	return err
}
