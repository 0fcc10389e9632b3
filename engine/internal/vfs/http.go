package vfs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"
)

// web reads HTTP and HTTPS. Its paths are whole URLs.
type web struct{}

// stat asks nothing: a signed URL often allows only GET.
func (web) stat(context.Context, string) (entry, error) { return entry{size: -1}, nil }

func (web) readDir(context.Context, string) ([]entry, error) { return nil, errors.ErrUnsupported }

func (w web) open(ctx context.Context, url string) (io.ReadCloser, error) {
	return startTransfer(ctx, w.getter(url))
}

func (w web) openAt(ctx context.Context, url string) (RandomAccess, error) {
	return openRanges(ctx, w.getter(url))
}

var (
	errRefused   = errors.New("the server answered")
	errRedirects = errors.New("the server redirects more than 10 times")
)

var webClient = sync.OnceValue(func() watchedClient {
	client := &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		next.Header.Del("Referer") // it would carry the query, and any token in it, to another server
		if len(earlier) > 10 {
			return errRedirects
		}
		return nil
	}}
	return watchedClient{do: client.Do, firstWait: 3} // an API may compute its whole reply first
})

func (web) getter(address string) getter {
	return func(ctx context.Context, byteRange string) (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Accept-Encoding", "identity") // ranges and sizes then count the file's own bytes
		if byteRange != "" {
			request.Header.Set("Range", byteRange)
		}
		response, err := webClient().Do(request)
		if err != nil {
			return nil, requestError(err)
		}
		if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
			return response, nil
		}
		response.Body.Close()
		return nil, statusError(response)
	}
}

// requestError takes the URL out of a failure, and marks those that are worth another attempt.
func requestError(err error) error {
	if _, stalled := err.(stallError); stalled {
		return transientError{error: err}
	}
	failed, sent := errors.AsType[*url.Error](err)
	if !sent {
		return err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	lookUp, lookedUp := errors.AsType[*net.DNSError](err)
	if untrusted || lookedUp && lookUp.IsNotFound || errors.Is(err, errRedirects) || errors.Is(err, http.ErrSchemeMismatch) {
		return failed.Err
	}
	return transientError{error: fmt.Errorf("the connection failed (%v)", failed.Err)}
}

func statusError(response *http.Response) error {
	err := fmt.Errorf("%w %d %s", errRefused, response.StatusCode, http.StatusText(response.StatusCode))
	switch response.StatusCode {
	case http.StatusRequestedRangeNotSatisfiable:
		return errRange
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return transientError{err, retryAfter(response.Header.Get("Retry-After"))}
	}
	return err
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}
