package flink

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/flink/bridge"
	"github.com/sluice/sluice/engine/internal/flink/ship"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// work is what every worker of a Flink job is told.
type work struct {
	Job, Name string // Job is the same for all the jobs of an execution
	Plan      *ship.Plan
	Goal      stage.Goal
	Stages    []bridge.Stage // as the client has cut them

	BatchRows   int
	MemoryLimit int64
	Parameters  map[string]string
	CachedFiles []job.CachedFile // whose paths are within the archive
	Staging     vfs.Location     // the folder of parts for large results, if it has a Path
	Zone        localZone
}

func (e *execution) describeWork(ctx context.Context) (err error) {
	w, j := &e.work, e.job
	w.Name, w.BatchRows, w.Parameters, w.MemoryLimit, w.Zone = j.Name, j.BatchRows, j.Parameters, e.options.MemoryLimit, findLocalZone()
	if e.options.Staging != "" {
		if w.Staging, err = vfs.Parse(strings.TrimSuffix(e.options.Staging, "/") + "/sluice-results"); err != nil {
			return fmt.Errorf("sluice.flink.staging: %w", err)
		}
	}
	if e.files, w.CachedFiles, err = archiveFiles(j.CachedFiles); err != nil {
		return err
	}
	w.Plan, err = ship.Pack(ctx, j, e.roots, e.options.Compiled)
	return err
}

// declareTypes makes known the types of the interface values in a batch, so that they travel with the plan.
func declareTypes(j *job.Job, schema column.Schema, b *column.Batch) {
	var opaque func(*column.Vector) bool
	opaque = func(v *column.Vector) bool {
		for _, child := range v.Children {
			if opaque(child) {
				return true
			}
		}
		return v.Type.Kind == column.Opaque
	}
	for c, v := range b.Cols {
		if opaque(v) {
			// Encoding names them. If it fails, it does so again when the rows are sent, if they are.
			_, _ = codec.New(schema[c:c+1], j.Codecs).Append(nil, b.Pick([]int{c}))
		}
	}
}

// archiveFiles returns a zip archive of cached files, and the same files with their paths in it.
func archiveFiles(files []job.CachedFile) (archive []byte, archived []job.CachedFile, err error) {
	if len(files) == 0 {
		return nil, nil, nil
	}
	paths, remove, err := job.CopyFiles(files)
	if err != nil {
		return nil, nil, err
	}
	defer remove()
	// Each copy is in a numbered folder of its own, and those are side by side.
	root := filepath.Dir(filepath.Dir(paths[files[0].Name]))
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	if err := writer.AddFS(os.DirFS(root)); err != nil {
		return nil, nil, err
	}
	for i, f := range files {
		f.Path = strconv.Itoa(i) + "/" + filepath.Base(f.Path)
		archived = append(archived, f)
	}
	err = writer.Close()
	return out.Bytes(), archived, err
}

// extractFiles is the inverse of archiveFiles, into a new folder.
func extractFiles(archive, folder string, archived []job.CachedFile) (files []job.CachedFile, err error) {
	reader, err := zip.OpenReader(archive)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	for _, f := range archived {
		f.Path = filepath.Join(folder, filepath.FromSlash(f.Path))
		files = append(files, f)
	}
	return files, os.CopyFS(folder, reader)
}

// A localZone is the client's time.Local, which must mean the same to a function on any machine.
type localZone struct {
	Rules  []byte // in the format of the zone database, if they could be found
	Name   string
	Offset int
}

func findLocalZone() (z localZone) {
	z.Name, z.Offset = time.Now().Zone()
	path := "/etc/localtime"
	if name, set := os.LookupEnv("TZ"); set {
		path = strings.TrimPrefix(name, ":")
		if !filepath.IsAbs(path) {
			path = filepath.Join("/usr/share/zoneinfo", path)
		}
	}
	z.Rules, _ = os.ReadFile(path) // without them, today's offset serves
	return z
}

func (z localZone) location() *time.Location {
	if zone, err := time.LoadLocationFromTZData("Local", z.Rules); err == nil {
		return zone
	}
	return time.FixedZone(z.Name, z.Offset)
}
