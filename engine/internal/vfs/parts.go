package vfs

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// checkPartsTarget is checkTarget, but lets parts replace a folder that holds nothing but an earlier job's parts.
func (l Location) checkPartsTarget(ctx context.Context, s store, overwrite bool) (replaces bool, err error) {
	replaces, err = l.checkTarget(ctx, s, overwrite)
	if !errors.Is(err, errFolder) || strings.HasSuffix(l.Path, "/") {
		return replaces, err
	}
	entries, failure := s.readDir(ctx, l.Path)
	ours := regexp.MustCompile(`^(part-\d{5}(\.\w+)+|\.sluice-\w+\.tmp)$`)
	switch {
	case failure != nil || len(entries) == 0 || slices.ContainsFunc(entries, func(e entry) bool { return e.folder || !ours.MatchString(e.name) }):
		return false, err
	case !overwrite:
		return false, l.fail(errExists)
	}
	return true, nil
}

// StagedParts lists the parts that a job has written so far.
func (l Location) StagedParts(ctx context.Context, job string) ([]File, error) {
	return l.at(l.staging(job)).Files(ctx, false)
}

// staging is the hidden folder beside l in which a job gathers its parts.
func (l Location) staging(job string) string {
	dir, name := path.Split(l.Path)
	return dir + "." + name + "." + strings.NewReplacer("/", "_", `\`, "_").Replace(job) + ".parts"
}

// CreatePart starts one part of a folder at l, which a job's processes write side by
// side. extension is the format's. Writing a part again replaces it.
func (l Location) CreatePart(ctx context.Context, job string, part int, extension string, overwrite bool) (*Target, error) {
	s, err := l.store()
	if err != nil {
		return nil, err
	}
	if _, err := l.checkPartsTarget(ctx, s, overwrite); err != nil {
		return nil, err
	}
	if err := s.makeFolder(ctx, l.staging(job)); err != nil {
		return nil, l.fail(err)
	}
	if l.Compressed() {
		extension += path.Ext(l.Path)
	}
	file, err := s.stage(ctx, join(l.staging(job), fmt.Sprintf("part-%05d%s", part, extension)), true)
	return &Target{location: l, file: file}, l.fail(err)
}

// CommitParts makes a job's parts appear as a folder at l.
func (l Location) CommitParts(ctx context.Context, job string, overwrite bool) error {
	s, err := l.store()
	if err != nil {
		return err
	}
	replaces, err := l.checkPartsTarget(ctx, s, overwrite)
	if err != nil {
		return err
	}
	if !replaces {
		return l.fail(s.move(ctx, l.staging(job), l.Path))
	}
	// No system renames a folder onto a file, so what is there steps aside until the new folder is in place.
	aside := l.staging(job) + ".old"
	if err := s.move(ctx, l.Path, aside); err != nil {
		return l.fail(err)
	}
	err = s.move(ctx, l.staging(job), l.Path)
	ctx, cancel := cleanUpContext(ctx)
	defer cancel()
	if err != nil {
		return l.fail(errors.Join(err, s.move(ctx, aside, l.Path)))
	}
	if old, err := s.stat(ctx, aside); err == nil && old.folder {
		return l.fail(s.removeFolder(ctx, aside))
	}
	return l.fail(s.removeFile(ctx, aside))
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
