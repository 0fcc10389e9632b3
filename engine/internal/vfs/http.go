package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// web reads HTTP and HTTPS. Its paths are whole URLs.
type web struct{}

var errChanged = errors.New("the file changed while it was being read")

// stat asks nothing: a signed URL often allows only GET.
func (web) stat(context.Context, string) (entry, error) { return entry{size: -1}, nil }

func (web) readDir(context.Context, string) ([]entry, error) { return nil, errors.ErrUnsupported }

func get(ctx context.Context, url, byteRange string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept-Encoding", "identity") // or a .gz file might arrive already decompressed
	if byteRange != "" {
		request.Header.Set("Range", "bytes="+byteRange)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if status := response.StatusCode; status != http.StatusOK && (status != http.StatusPartialContent || byteRange == "") {
		response.Body.Close()
		return nil, fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	}
	return response, nil
}

func (web) open(ctx context.Context, url string) (io.ReadCloser, error) {
	response, err := get(ctx, url, "")
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (web) openAt(ctx context.Context, url string) (RandomAccess, error) {
	probe, err := get(ctx, url, "0-0")
	if err != nil {
		return nil, err
	}
	defer probe.Body.Close()
	if probe.StatusCode == http.StatusOK { // the server knows no ranges
		return download(probe.Body)
	}
	_, total, _ := strings.Cut(probe.Header.Get("Content-Range"), "/")
	size, err := strconv.ParseInt(total, 10, 64)
	if err != nil {
		return nil, errors.New("the server does not tell the size of the file")
	}
	return ranged(size, func(first, last int64) (io.ReadCloser, error) {
		response, err := get(ctx, url, fmt.Sprintf("%d-%d", first, last))
		if err != nil {
			return nil, Location{Scheme: "http", Path: url}.fail(err)
		}
		if response.StatusCode != http.StatusPartialContent ||
			response.Header.Get("ETag") != probe.Header.Get("ETag") ||
			response.Header.Get("Last-Modified") != probe.Header.Get("Last-Modified") {
			response.Body.Close()
			return nil, errChanged
		}
		return response.Body, nil
	}), nil
}

func download(body io.Reader) (RandomAccess, error) {
	f, err := scratchFile()
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(f, body)
	if err != nil {
		f.Close()
		return nil, err
	}
	return section{io.NewSectionReader(f, 0, size), f.Close}, nil
}

// A rangeFetcher gives the bytes of a remote file from first to last, both included.
type rangeFetcher func(first, last int64) (io.ReadCloser, error)

func ranged(size int64, fetch rangeFetcher) RandomAccess {
	return section{io.NewSectionReader(fetch, 0, size), func() error { return nil }}
}

func (fetch rangeFetcher) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	body, err := fetch(offset, offset+int64(len(p))-1)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	return io.ReadFull(body, p)
}
