package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// Replacing says what a folder of parts may take the place of.
type Replacing struct {
	// Overwrite allows a file, or a folder that holds nothing but parts.
	Overwrite bool
	// Partitions allows an empty folder and, with Overwrite, one of data files in folders such as year=2024.
	Partitions bool
}

var (
	partName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(part-\d{5}(\.\w+)+|\.sluice-\w+\.tmp)$`) })
	// byProduct matches what other writers of lakes, and macOS, leave beside the data.
	byProduct = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(_SUCCESS|_metadata|_common_metadata|` + unfinishedMarker + `|\..*\.crc|\.DS_Store)$`)
	})
	dataName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\.(parquet|[ct]sv|jsonl?|ndjson)(\.\w+)?$`) })
)

// checkPartsTarget is checkTarget, but lets parts replace the folders that r allows.
func (l Location) checkPartsTarget(ctx context.Context, s store, r Replacing) (replaces bool, err error) {
	replaces, err = l.checkTarget(ctx, s, r.Overwrite)
	if !errors.Is(err, errFolder) || strings.HasSuffix(l.Path, "/") {
		return replaces, err
	}
	w := &walker{ctx: ctx, sys: s, root: l, listed: map[string][]entry{}}
	foreign, failure := w.findForeign(l.Path, r.Partitions)
	empty := len(w.listed[l.Path]) == 0
	switch {
	case failure != nil:
		return false, failure
	case !r.Partitions && (foreign != "" || empty):
		return false, err
	case foreign != "":
		return false, l.fail(fmt.Errorf("the folder holds %s, which is no partition's data, so it is never replaced: write to another", strings.TrimPrefix(foreign, join(l.Path, ""))))
	case !r.Overwrite && !empty:
		return false, l.fail(errors.New("the folder exists: pass engine.WriteOptions{Overwrite: true} to replace all that is in it"))
	}
	return true, nil
}

// findForeign returns the path of something in dir that no write of parts would have put there, or "".
func (w *walker) findForeign(dir string, partitions bool) (string, error) {
	entries, err := w.readDir(dir, "", partitions)
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		at := join(dir, e.name)
		lakeFile := byProduct().MatchString(e.name) || dir != w.root.Path && dataName().MatchString(e.name)
		switch {
		case !e.folder && (partName().MatchString(e.name) || partitions && lakeFile):
		case !partitions || !e.isPartition() || e.link:
			return at, nil
		default:
			if foreign, err := w.findForeign(at, true); foreign != "" || err != nil {
				return foreign, err
			}
		}
	}
	return "", nil
}

// followed returns where a link at l leads, so that parts replace that and the link stays.
func (l Location) followed() Location {
	if l.Scheme != "" {
		return l
	}
	link := local{l.Dir}.native(l.Path)
	if info, err := os.Lstat(link); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return l
	}
	target, err := filepath.EvalSymlinks(link)
	if err != nil { // it leads nowhere
		return l
	}
	return l.at(filepath.ToSlash(target))
}

// StagedParts lists the parts that a job has written so far, without those in partitions.
func (l Location) StagedParts(ctx context.Context, job string) ([]File, error) {
	return l.at(l.staging(job)).walk(ctx, false)
}

// staging is the hidden folder beside l in which a job gathers its parts.
func (l Location) staging(job string) string {
	dir, name := path.Split(l.followed().Path)
	return dir + "." + name + "." + strings.NewReplacer("/", "_", `\`, "_").Replace(job) + ".parts"
}

// partitionsFolder is the folder in staging that holds a job's partitions. If it exists, it is what appears.
const partitionsFolder = "partitions"

func (l Location) partName(part int, extension string) string {
	if l.Compressed() {
		extension += path.Ext(l.Path)
	}
	return fmt.Sprintf("part-%05d%s", part, extension)
}

// CreatePart starts one part of a folder at l, which a job's processes write side by
// side. extension is the format's. Writing a part again replaces it.
func (l Location) CreatePart(ctx context.Context, job string, part int, extension string, r Replacing) (*Target, error) {
	s, err := l.store()
	if err != nil {
		return nil, err
	}
	if _, err := l.checkPartsTarget(ctx, s, r); err != nil {
		return nil, err
	}
	err = s.makeFolder(ctx, l.staging(job))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the folder %s does not exist", path.Dir(l.Path))
	}
	if err != nil {
		return nil, l.fail(err)
	}
	file, err := s.stage(ctx, join(l.staging(job), l.partName(part, extension)), true)
	return &Target{location: l, file: file}, l.fail(err)
}

// CreatePartIn starts a part in a partition such as "year=2024/month=3", after CreatePart.
// again says that an earlier attempt may have written it.
func (l Location) CreatePartIn(ctx context.Context, job, partition string, part int, extension string, again bool) (*Target, error) {
	s, err := l.store()
	if err != nil {
		return nil, err
	}
	dir, shown := l.staging(job), l.at(join(l.Path, partition))
	for name := range strings.SplitSeq(join(partitionsFolder, partition), "/") {
		dir = join(dir, name)
		if err := s.makeFolder(ctx, dir); err != nil {
			return nil, shown.fail(err)
		}
	}
	file, err := s.stage(ctx, join(dir, l.partName(part, extension)), again)
	return &Target{location: shown, file: partitionFile{file}}, shown.fail(err)
}

// A partitionFile can be in the way of another only where two names are one folder.
type partitionFile struct{ staged }

func (f partitionFile) commit() error {
	if err := f.staged.commit(); !errors.Is(err, errExists) {
		return err
	}
	return errors.New("this file system ignores letter case, and another partition differs from this one in nothing else: make those values equal, or write elsewhere")
}

// CommitParts makes a job's parts appear as a folder at l.
func (l Location) CommitParts(ctx context.Context, job string, r Replacing) error {
	s, err := l.store()
	if err != nil {
		return err
	}
	replaces, err := l.checkPartsTarget(ctx, s, r)
	if err != nil {
		return err
	}
	staging := l.staging(job)
	partitions := join(staging, partitionsFolder)
	_, err = s.stat(ctx, partitions)
	if !r.Partitions || errors.Is(err, fs.ErrNotExist) {
		return l.fail(l.publish(ctx, s, staging, staging+".old", replaces))
	}
	if err := l.publish(ctx, s, partitions, staging+".old", replaces); err != nil {
		return l.fail(err)
	}
	_ = l.AbortParts(ctx, job) // what stays is hidden, and holds no rows
	return nil
}

// publish moves a folder to l. No system renames one onto a file, so what is there steps aside until the new folder is in place.
func (l Location) publish(ctx context.Context, s store, folder, aside string, replaces bool) error {
	l = l.followed()
	if !replaces {
		return s.move(ctx, folder, l.Path)
	}
	// From here on an interrupt could only leave neither the old nor the new in place.
	ctx = context.WithoutCancel(ctx)
	err := s.move(ctx, l.Path, aside)
	if err == nil {
		err = s.move(ctx, folder, l.Path)
	}
	old, absent := s.stat(ctx, aside)
	switch {
	case err != nil && errors.Is(absent, fs.ErrNotExist):
		return err
	case err != nil:
		if s.move(ctx, aside, l.Path) != nil {
			return fmt.Errorf("%w; what was there may now be in %s", err, l.at(aside))
		}
		return err
	case old.folder:
		return s.removeFolder(ctx, aside)
	}
	return s.removeFile(ctx, aside)
}

// AbortParts removes a job's parts, also after ctx has ended.
func (l Location) AbortParts(ctx context.Context, job string) error {
	s, err := l.store()
	if err != nil {
		return err
	}
	ctx, cancel := cleanUpContext(ctx)
	defer cancel()
	return l.fail(s.removeFolder(ctx, l.staging(job)))
}
