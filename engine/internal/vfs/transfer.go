package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/zeebo/xxh3"
)

var errChanged = errors.New("the file changed while it was being read")

// A getter sends one GET for a remote file. byteRange is the value of the header Range, or "".
// A range that starts past the end gives errRange.
type getter func(ctx context.Context, byteRange string) (*http.Response, error)

var errRange = errors.New("the server refuses the range of bytes")

// A version tells one state of a remote file from another.
type version struct {
	etag, modified string
	size           int64 // or -1 if unknown
	encoding       string
	// exact says that a file with this same version has these same bytes.
	exact bool
}

// An answer is a response whose Content-Range has been read.
type answer struct {
	io.ReadCloser
	version
	partial    bool
	start, end int64 // of the body in the file. end is -1 if unknown
}

func readAnswer(response *http.Response) (*answer, error) {
	header := response.Header
	a := &answer{ReadCloser: response.Body, end: response.ContentLength, partial: response.StatusCode == http.StatusPartialContent}
	a.version = version{etag: header.Get("ETag"), size: response.ContentLength, encoding: header.Get("Content-Encoding")}
	// A weak ETag promises no bytes. Nor does a date, if the file may have changed again within its second.
	if a.etag != "" {
		a.exact = a.etag[0] != 'W'
	} else {
		a.modified = header.Get("Last-Modified")
		modified, err := http.ParseTime(a.modified)
		sent, _ := http.ParseTime(header.Get("Date"))
		a.exact = err == nil && sent.Sub(modified) > time.Second
	}
	if !a.partial {
		return a, nil
	}
	var last int64
	var total string
	stated := header.Get("Content-Range")
	_, err := fmt.Sscanf(stated, "bytes %d-%d/%s", &a.start, &last, &total)
	if err != nil || last < a.start || response.ContentLength >= 0 && response.ContentLength != last-a.start+1 {
		a.Close()
		return nil, fmt.Errorf("the server sent a part of the file with the Content-Range %q, which does not describe it", stated)
	}
	a.end = last + 1
	if _, err := fmt.Sscanf(total, "%d", &a.size); err != nil {
		a.size = -1
	}
	return a, nil
}

func (v version) differs(other version) bool {
	resized := v.size >= 0 && other.size >= 0 && v.size != other.size
	return resized || v.etag != other.etag || v.modified != other.modified || v.encoding != other.encoding
}

// A transfer reads bytes of a remote file in order, and goes on where a connection broke.
//
// It resumes with a range if the file's version is exact. Otherwise it reads from the
// start again, and a hash of the bytes that it has given shows that they are still the same.
type transfer struct {
	ctx context.Context
	get getter
	// offset is the next byte to give, and end the one to stop before, or -1 for the file's end.
	offset, end int64
	version     *version // nil until the first answer
	given       *xxh3.Hasher

	answer  *answer // nil between connections
	backoff backoff
}

// startTransfer starts to read a whole file.
func startTransfer(ctx context.Context, get getter) (*transfer, error) {
	t := &transfer{ctx: ctx, get: get, end: -1}
	return t, t.connect()
}

// connect makes attempts until the next byte of an answer is the one at t.offset.
func (t *transfer) connect() error {
	for {
		err := t.request()
		if err == nil {
			return nil
		}
		t.Close()
		if err := t.backoff.wait(t.ctx, err); err != nil {
			return err
		}
	}
}

func (t *transfer) byteRange() string {
	switch {
	case t.end >= 0:
		return fmt.Sprintf("bytes=%d-%d", t.offset, t.end-1)
	case t.offset > 0 && t.given == nil:
		return fmt.Sprintf("bytes=%d-", t.offset)
	}
	return ""
}

func (t *transfer) request() error {
	response, err := t.get(t.ctx, t.byteRange())
	if errors.Is(err, errRange) && t.version != nil {
		return errChanged
	}
	if err != nil {
		return err
	}
	a, err := readAnswer(response)
	if err != nil {
		return err
	}
	t.answer = a
	switch {
	case t.version == nil:
		t.version = &a.version
		if !a.partial {
			t.end = -1 // the server knows no ranges
		}
		if t.end < 0 && !a.exact {
			t.given = xxh3.New()
		}
	case t.version.differs(a.version) && (t.given == nil || t.version.encoding != a.encoding):
		return errChanged
	case t.given != nil || t.version.size < 0:
		t.version = &a.version
	}
	if a.partial && a.start != t.offset {
		return fmt.Errorf("the server sent the bytes from %d on, not those from %d on that it was asked for (Content-Range)", a.start, t.offset)
	}
	return t.skip(t.offset - a.start)
}

// skip reads past the bytes that were given before.
func (t *transfer) skip(n int64) error {
	if n == 0 {
		return nil
	}
	again := xxh3.New()
	_, err := io.CopyN(again, t.answer, n)
	switch {
	case err == io.EOF || err == nil && t.given != nil && again.Sum128() != t.given.Sum128():
		return errChanged
	case err != nil:
		return broken(err)
	}
	return nil
}

// broken words the failure of a body, so that nobody takes it for a fault of the file.
func broken(err error) error {
	if _, stalled := errors.AsType[stallError](err); stalled {
		return transientError{error: err}
	}
	return transientError{error: fmt.Errorf("the connection broke, and the transfer was cut short (%v)", err)}
}

// limit returns the offset at which the transfer is complete, or -1 if only the end of an answer tells.
func (t *transfer) limit() int64 {
	if t.end < 0 || 0 <= t.version.size && t.version.size < t.end {
		return t.version.size
	}
	return t.end
}

func (t *transfer) Read(p []byte) (int, error) {
	for len(p) > 0 {
		if t.offset == t.limit() {
			return 0, io.EOF
		}
		if t.answer == nil {
			if err := t.connect(); err != nil {
				return 0, err
			}
			continue
		}
		if limit := t.limit(); limit >= 0 {
			p = p[:min(int64(len(p)), limit-t.offset)]
		}
		n, err := t.answer.Read(p)
		if n > 0 { // any error comes again with the next call
			t.offset, t.backoff = t.offset+int64(n), backoff{}
			if t.given != nil {
				_, _ = t.given.Write(p[:n]) // a hash takes everything
			}
			return n, nil
		}
		if err == io.EOF && t.limit() < 0 {
			return 0, io.EOF
		}
		if err != nil {
			// A server may send less than was asked for, and say so. That is no failure.
			asStated := err == io.EOF && t.offset == t.answer.end
			t.Close()
			if asStated {
				continue
			}
			if err := t.backoff.wait(t.ctx, broken(err)); err != nil {
				return 0, err
			}
		}
	}
	return 0, nil
}

func (t *transfer) Close() error {
	if t.answer != nil {
		t.answer.Close()
		t.answer = nil
	}
	return nil
}
