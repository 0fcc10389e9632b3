package vfs

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"
)

// eachKey calls do for several keys at once, until one fails.
func eachKey(ctx context.Context, keys []entry, do func(entry) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, k := range keys {
		group.Go(func() error {
			if failed.Err() != nil {
				return context.Cause(failed)
			}
			return do(k)
		})
	}
	return group.Wait()
}

// unfinishedMarker is an empty file in a folder whose files are arriving or leaving. Listings refuse such a folder.
const unfinishedMarker = "_sluice_unfinished"

// Other programs pass over that marker. For them, the first partition of such a lake has a file which
// is named like its data and is valid in no format, so that they fail rather than read some of the rows.
const (
	unreadableName    = "0" + unfinishedMarker
	unreadableContent = "\xff\x00\"A write to this folder is under way, or was cut short.\xff"
)

func isMarker(k entry) bool {
	return k.name == unfinishedMarker || strings.HasPrefix(path.Base(k.name), unreadableName)
}

// markersFor returns those of a folder that has these keys, in the order in which they are to be written.
func markersFor(keys []entry) []entry {
	markers := []entry{{name: unfinishedMarker}}
	for _, k := range keys {
		if extension := dataName().FindString(k.name); extension != "" && strings.Contains(k.name, "/") {
			return append(markers, entry{name: join(path.Dir(k.name), unreadableName+extension)})
		}
	}
	return markers
}

func (b bucket) mark(ctx context.Context, dir string, markers []entry) error {
	for _, m := range markers {
		u := b.newUpload(ctx, join(dir, m.name), true)
		if m.name != unfinishedMarker {
			u.pending = []byte(unreadableContent)
		}
		if err := u.commit(); err != nil {
			return err
		}
	}
	return nil
}

func (b bucket) unmark(ctx context.Context, dir string, markers []entry) error {
	for _, m := range slices.Backward(markers) {
		if err := b.removeFile(ctx, join(dir, m.name)); err != nil {
			return err
		}
	}
	return nil
}

// move copies, since S3 cannot rename. If a copy fails, the others are removed.
func (b bucket) move(ctx context.Context, from, to string) error {
	found, err := b.stat(ctx, from)
	if err != nil {
		return err
	}
	if !found.folder {
		if err := b.copy(ctx, from, to, found.size); err != nil {
			return err
		}
		return b.removeFile(ctx, from)
	}
	keys, err := b.keys(ctx, from, "", true)
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(slices.Clone(keys), func(k entry) bool { return !isMarker(k) })
	keys = slices.DeleteFunc(keys, isMarker)
	markers := markersFor(keys)
	// A copy that was given up might still land after the clean-up, so those under way run to their end.
	lasting := context.WithoutCancel(ctx)
	err = b.mark(lasting, to, markers)
	if err == nil {
		err = eachKey(ctx, keys, func(k entry) error { return b.copy(lasting, join(from, k.name), join(to, k.name), k.size) })
	}
	if err == nil {
		err = b.mark(lasting, from, markers)
	}
	if err == nil && len(old) == 0 {
		err = b.unmark(lasting, to, markers)
	}
	if err != nil {
		return errors.Join(err, b.removeMarked(lasting, to, keys, markers))
	}
	return b.removeMarked(lasting, from, keys, append(markers, old...))
}

// removeMarked removes the keys of a folder and, once they have all gone, its markers.
func (b bucket) removeMarked(ctx context.Context, dir string, keys, markers []entry) error {
	if err := b.removeKeys(ctx, dir, keys); err != nil {
		return err
	}
	return b.unmark(ctx, dir, markers)
}

// largestCopy is the most that one request copies. It is a variable for the tests' sake.
var largestCopy int64 = 1 << 30

func (b bucket) copy(ctx context.Context, from, to string, size int64) error {
	source := strings.ReplaceAll((&url.URL{Path: b.name + from}).EscapedPath(), "+", "%2B")
	if size <= largestCopy {
		_, err := s3Call(ctx, b, (*s3.Client).CopyObject, func() *s3.CopyObjectInput {
			return &s3.CopyObjectInput{Bucket: &b.name, Key: key(to), CopySource: &source}
		})
		return err
	}
	u := b.newUpload(ctx, to, true)
	err := u.begin()
	for start := int64(0); start < size && err == nil; start += largestCopy {
		err = u.copyPart(source, start, min(start+largestCopy, size))
	}
	if err == nil {
		err = u.commit()
	}
	if err != nil {
		u.abort()
	}
	return err
}

func (b bucket) removeFile(ctx context.Context, path string) error {
	_, err := s3Call(ctx, b, (*s3.Client).DeleteObject, func() *s3.DeleteObjectInput {
		return &s3.DeleteObjectInput{Bucket: &b.name, Key: key(path)}
	})
	return err
}

// removeKeys goes on after ctx has ended, since half a folder would pass for a whole one.
func (b bucket) removeKeys(ctx context.Context, dir string, keys []entry) error {
	ctx = context.WithoutCancel(ctx)
	return eachKey(ctx, keys, func(k entry) error { return b.removeFile(ctx, join(dir, k.name)) })
}

func (b bucket) removeFolder(ctx context.Context, path string) error {
	keys, err := b.keys(ctx, path, "", true)
	if err != nil {
		return err
	}
	return b.removeKeys(ctx, path, keys)
}

func (bucket) makeFolder(context.Context, string) error { return nil }

func (b bucket) stage(ctx context.Context, path string, overwrite bool) (staged, error) {
	return b.newUpload(ctx, path, overwrite), nil
}

// writeIDKey names the metadata by which an upload knows its own object.
const writeIDKey = "sluice-write"

// An upload sends a large object in parts, which S3 shows only once they are joined.
type upload struct {
	ctx       context.Context
	bucket    bucket
	path      string
	overwrite bool
	metadata  map[string]string

	pending []byte
	id      *string
	parts   []types.CompletedPart
}

func (b bucket) newUpload(ctx context.Context, path string, overwrite bool) *upload {
	return &upload{ctx: ctx, bucket: b, path: path, overwrite: overwrite, metadata: map[string]string{writeIDKey: rand.Text()}}
}

func (u *upload) Write(p []byte) (int, error) {
	u.pending = append(u.pending, p...)
	// Parts grow, because an object can have only 10,000.
	if len(u.pending) >= 8<<20<<(len(u.parts)/1000) {
		return len(p), u.sendPart()
	}
	return len(p), nil
}

func (u *upload) begin() error {
	begun, err := s3Call(u.ctx, u.bucket, (*s3.Client).CreateMultipartUpload, func() *s3.CreateMultipartUploadInput {
		return &s3.CreateMultipartUploadInput{Bucket: &u.bucket.name, Key: key(u.path), Metadata: u.metadata}
	})
	if err == nil {
		u.id = begun.UploadId
	}
	return err
}

func contentMD5(data []byte) *string {
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

func (u *upload) sendPart() error {
	if u.id == nil {
		if err := u.begin(); err != nil {
			return err
		}
	}
	number := int32(len(u.parts) + 1)
	part, err := s3Call(u.ctx, u.bucket, (*s3.Client).UploadPart, func() *s3.UploadPartInput {
		return &s3.UploadPartInput{
			Bucket: &u.bucket.name, Key: key(u.path), UploadId: u.id, PartNumber: &number,
			Body: bytes.NewReader(u.pending), ContentMD5: contentMD5(u.pending),
		}
	})
	if err != nil {
		return err
	}
	u.parts, u.pending = append(u.parts, types.CompletedPart{PartNumber: &number, ETag: part.ETag}), u.pending[:0]
	return nil
}

func (u *upload) copyPart(source string, start, end int64) error {
	number := int32(len(u.parts) + 1)
	part, err := s3Call(u.ctx, u.bucket, (*s3.Client).UploadPartCopy, func() *s3.UploadPartCopyInput {
		return &s3.UploadPartCopyInput{
			Bucket: &u.bucket.name, Key: key(u.path), UploadId: u.id, PartNumber: &number,
			CopySource: &source, CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", start, end-1)),
		}
	})
	if err != nil {
		return err
	}
	if part.CopyPartResult == nil {
		return errors.New("the store does not confirm a copy")
	}
	u.parts = append(u.parts, types.CompletedPart{PartNumber: &number, ETag: part.CopyPartResult.ETag})
	return nil
}

func (u *upload) finish() error {
	if u.id != nil && len(u.pending) > 0 {
		return u.sendPart()
	}
	return nil
}

func (u *upload) commit() error {
	attempts, err := u.publish(!u.overwrite)
	if errors.Is(err, errors.ErrUnsupported) && !u.overwrite { // Create has looked for the file
		attempts, err = u.publish(false)
	}
	refused := errors.Is(err, errPrecondition) || errors.Is(err, errNoUpload)
	if refused && attempts > 1 {
		// An earlier attempt, whose answer was lost, may be what is in the way.
		stored, unknown := u.bucket.head(u.ctx, u.path)
		switch {
		case unknown != nil:
			return fmt.Errorf("the store's answer was lost, so the file may have been written, and cannot be looked at: %w", unknown)
		case u.isOwn(stored):
			return nil
		}
	}
	if errors.Is(err, errPrecondition) {
		return errExists
	}
	return err
}

// isOwn reports whether an object is what u has sent. Some stores keep no metadata, and others' ETags are no MD5.
func (u *upload) isOwn(stored *s3.HeadObjectOutput) bool {
	if id, kept := stored.Metadata[writeIDKey]; kept {
		return id == u.metadata[writeIDKey]
	}
	return u.id == nil && aws.ToString(stored.ETag) == fmt.Sprintf(`"%x"`, md5.Sum(u.pending))
}

// publish makes the object appear, and returns how many requests that took.
func (u *upload) publish(onlyIfNew bool) (attempts int, err error) {
	var ifNoneMatch *string
	if onlyIfNew {
		ifNoneMatch = new("*")
	}
	count := func(o *s3.Options) {
		client := o.HTTPClient
		o.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
			attempts++
			return client.Do(r)
		})
	}
	if u.id == nil {
		_, err = s3Call(u.ctx, u.bucket, (*s3.Client).PutObject, func() *s3.PutObjectInput {
			return &s3.PutObjectInput{
				Bucket: &u.bucket.name, Key: key(u.path), Metadata: u.metadata, IfNoneMatch: ifNoneMatch,
				Body: bytes.NewReader(u.pending), ContentMD5: contentMD5(u.pending),
			}
		}, count)
		return attempts, err
	}
	_, err = s3Call(u.ctx, u.bucket, (*s3.Client).CompleteMultipartUpload, func() *s3.CompleteMultipartUploadInput {
		return &s3.CompleteMultipartUploadInput{
			Bucket: &u.bucket.name, Key: key(u.path), UploadId: u.id, IfNoneMatch: ifNoneMatch,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts},
		}
	}, count)
	return attempts, err
}

func (u *upload) abort() {
	if u.id == nil {
		return
	}
	ctx, cancel := cleanUpContext(u.ctx)
	defer cancel()
	_, _ = s3Call(ctx, u.bucket, (*s3.Client).AbortMultipartUpload, func() *s3.AbortMultipartUploadInput { // parts that stay are never shown
		return &s3.AbortMultipartUploadInput{Bucket: &u.bucket.name, Key: key(u.path), UploadId: u.id}
	})
}
