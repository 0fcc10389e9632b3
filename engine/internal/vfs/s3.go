package vfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// bucket is one bucket of S3. A folder is a prefix that some key has.
type bucket struct {
	core minio.Core
	name string
}

// s3Client is kept for its connections and credentials, while the AWS variables stay the same.
var s3Client struct {
	sync.Mutex
	settings string
	client   *minio.Client
}

func connectS3(name string) (system, error) {
	var settings strings.Builder
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "AWS_") {
			settings.WriteString(variable + "\n")
		}
	}
	s3Client.Lock()
	defer s3Client.Unlock()
	if s3Client.client == nil || s3Client.settings != settings.String() {
		client, err := newS3Client()
		if err != nil {
			return nil, err
		}
		s3Client.client, s3Client.settings = client, settings.String()
	}
	return bucket{minio.Core{Client: s3Client.client}, name}, nil
}

func newS3Client() (*minio.Client, error) {
	custom := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	endpoint, err := url.Parse(cmp.Or(custom, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("AWS_ENDPOINT_URL must be a URL such as https://host:9000")
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	// A machine's role is for Amazon's servers, and is never offered to another.
	amazon := strings.HasSuffix(endpoint.Hostname(), ".amazonaws.com")
	if amazon && !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		providers = append(providers, &credentials.IAM{Client: &http.Client{Timeout: 2 * time.Second}})
	}
	options := &minio.Options{
		Creds:      credentials.NewChainCredentials(providers),
		Secure:     endpoint.Scheme == "https",
		MaxRetries: 4,
	}
	if custom != "" { // Amazon tells each bucket's region itself
		options.Region = cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	}
	return minio.New(endpoint.Host, options)
}

func key(path string) string { return strings.TrimPrefix(path, "/") }

func prefix(path string) string { return key(join(path, "")) }

func s3Error(err error) error {
	switch response := minio.ToErrorResponse(err); {
	case response.Code == "NoSuchBucket":
		return errors.New("the bucket does not exist")
	case response.Code == "NoSuchKey":
		return fs.ErrNotExist
	case response.StatusCode == http.StatusPreconditionFailed:
		return errChanged
	case response.StatusCode == http.StatusForbidden: // the server's own words may repeat the key
		return fmt.Errorf("access denied (%s): check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", response.Code)
	}
	return err
}

func (b bucket) stat(ctx context.Context, path string) (entry, error) {
	if !strings.HasSuffix(path, "/") {
		info, err := b.core.StatObject(ctx, b.name, key(path), minio.StatObjectOptions{})
		if err = s3Error(err); !errors.Is(err, fs.ErrNotExist) {
			return entry{size: info.Size}, err
		}
	}
	for object := range b.core.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix(path), Recursive: true, MaxKeys: 1}) {
		return entry{folder: true}, s3Error(object.Err)
	}
	return entry{}, cmp.Or(ctx.Err(), fs.ErrNotExist)
}

func (b bucket) readDir(ctx context.Context, path string) (entries []entry, err error) {
	for object := range b.core.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix(path)}) {
		if object.Err != nil {
			return nil, s3Error(object.Err)
		}
		if name, folder := strings.CutSuffix(strings.TrimPrefix(object.Key, prefix(path)), "/"); name != "" {
			entries = append(entries, entry{name: name, size: object.Size, folder: folder})
		}
	}
	return entries, ctx.Err()
}

func (b bucket) open(ctx context.Context, path string) (io.ReadCloser, error) {
	body, _, _, err := b.core.GetObject(ctx, b.name, key(path), minio.GetObjectOptions{})
	return body, s3Error(err)
}

func (b bucket) openAt(ctx context.Context, path string) (RandomAccess, error) {
	info, err := b.core.StatObject(ctx, b.name, key(path), minio.StatObjectOptions{})
	if err != nil {
		return nil, s3Error(err)
	}
	return ranged(info.Size, func(first, last int64) (io.ReadCloser, error) {
		var options minio.GetObjectOptions
		if err := errors.Join(options.SetRange(first, last), options.SetMatchETag(info.ETag)); err != nil {
			return nil, err
		}
		body, _, _, err := b.core.GetObject(ctx, b.name, key(path), options)
		return body, s3Error(err)
	}), nil
}

// moveFolder copies, since S3 cannot rename. If that fails, the copies are removed.
func (b bucket) moveFolder(ctx context.Context, from, to string) error {
	entries, err := b.readDir(ctx, from)
	if err != nil {
		return err
	}
	for _, e := range entries {
		_, err := b.core.ComposeObject(ctx,
			minio.CopyDestOptions{Bucket: b.name, Object: key(join(to, e.name))},
			minio.CopySrcOptions{Bucket: b.name, Object: key(join(from, e.name))})
		if err != nil {
			ctx, cancel := cleanUpContext(ctx)
			defer cancel()
			return errors.Join(s3Error(err), b.removeFolder(ctx, to))
		}
	}
	return b.removeFolder(ctx, from)
}

func (b bucket) move(ctx context.Context, from, to string) error {
	if e, err := b.stat(ctx, from); err != nil {
		return err
	} else if e.folder {
		return b.moveFolder(ctx, from, to)
	}
	_, err := b.core.ComposeObject(ctx, minio.CopyDestOptions{Bucket: b.name, Object: key(to)}, minio.CopySrcOptions{Bucket: b.name, Object: key(from)})
	if err != nil {
		return s3Error(err)
	}
	return b.removeFile(ctx, from)
}

func (b bucket) removeFile(ctx context.Context, path string) error {
	return s3Error(b.core.RemoveObject(ctx, b.name, key(path), minio.RemoveObjectOptions{}))
}

func (b bucket) removeFolder(ctx context.Context, path string) error {
	entries, err := b.readDir(ctx, path)
	for _, e := range entries {
		err = errors.Join(err, b.removeFile(ctx, join(path, e.name)))
	}
	return err
}

func (bucket) makeFolder(context.Context, string) error { return nil }

func (b bucket) stage(ctx context.Context, path string, overwrite bool) (staged, error) {
	return &upload{ctx: ctx, bucket: b, key: key(path), overwrite: overwrite}, nil
}

// An upload sends a large object in parts, which S3 shows only once they are joined.
type upload struct {
	ctx context.Context
	bucket
	key       string
	overwrite bool

	pending []byte
	id      string
	parts   []minio.CompletePart
}

func (u *upload) Write(p []byte) (int, error) {
	u.pending = append(u.pending, p...)
	// Parts grow, because an object can have only 10,000.
	if len(u.pending) >= 8<<20<<(len(u.parts)/1000) {
		return len(p), u.sendPart()
	}
	return len(p), nil
}

func (u *upload) sendPart() (err error) {
	if u.id == "" {
		if u.id, err = u.core.NewMultipartUpload(u.ctx, u.name, u.key, minio.PutObjectOptions{}); err != nil {
			return s3Error(err)
		}
	}
	number := len(u.parts) + 1
	part, err := u.core.PutObjectPart(u.ctx, u.name, u.key, u.id, number, bytes.NewReader(u.pending), int64(len(u.pending)), minio.PutObjectPartOptions{})
	u.parts, u.pending = append(u.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag}), u.pending[:0]
	return s3Error(err)
}

func (u *upload) finish() error {
	if u.id != "" && len(u.pending) > 0 {
		return u.sendPart()
	}
	return nil
}

func (u *upload) commit() (err error) {
	var options minio.PutObjectOptions
	if !u.overwrite {
		options.SetMatchETagExcept("*")
	}
	if u.id == "" {
		_, err = u.core.PutObject(u.ctx, u.name, u.key, bytes.NewReader(u.pending), int64(len(u.pending)), "", "", options)
	} else {
		_, err = u.core.CompleteMultipartUpload(u.ctx, u.name, u.key, u.id, u.parts, options)
	}
	if err = s3Error(err); err == errChanged {
		return errExists
	}
	return err
}

func (u *upload) abort() {
	if u.id != "" {
		ctx, cancel := cleanUpContext(u.ctx)
		defer cancel()
		_ = u.core.AbortMultipartUpload(ctx, u.name, u.key, u.id) // parts that stay are never shown
	}
}
