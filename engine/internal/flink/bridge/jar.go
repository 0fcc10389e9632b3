package bridge

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"

	"github.com/klauspost/compress/flate"
)

//go:embed bridge_gen.jar
var classes []byte

// A Program is the worker's executable file, held open so that replacing it changes nothing.
type Program struct {
	Hash string
	file *os.File
	size int64
}

// OpenProgram opens an executable file.
func OpenProgram(path string) (*Program, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Program{Hash: hex.EncodeToString(hash.Sum(nil)), file: file, size: size}, nil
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
	bridge, err := zip.NewReader(bytes.NewReader(classes), int64(len(classes)))
	if err != nil {
		return err
	}
	out := zip.NewWriter(w)
	out.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for _, class := range bridge.File {
		if err := out.Copy(class); err != nil {
			return err
		}
	}
	resources := map[string]io.Reader{"graph.json": bytes.NewReader(graph), WorkFile: bytes.NewReader(j.Work), FilesFile: bytes.NewReader(j.Files)}
	for subtask, rows := range j.Rows {
		resources["rows/"+subtask.String()] = bytes.NewReader(rows)
	}
	if j.Program != nil {
		resources["worker"] = io.NewSectionReader(j.Program.file, 0, j.Program.size)
	}
	for name, content := range resources {
		entry, err := out.Create("job/" + name)
		if err != nil {
			return err
		}
		if _, err := io.Copy(entry, content); err != nil {
			return err
		}
	}
	return out.Close()
}
