// Package rest is a client of the parts of Flink's REST API that Sluice uses.
//
// client.go makes requests, repeats them and words their failures, and api.go has the calls.
package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Client talks to one cluster.
type Client struct {
	URL           url.URL // its scheme, host and any path under which a proxy serves it
	Authorization string  // the value of that header, or ""
}

const (
	connectTimeout = 5 * time.Second
	// Most calls take the cluster no work, while a transfer may be a jar or a job's results.
	callTimeout     = 15 * time.Second
	transferTimeout = 10 * time.Minute
)

var httpClient = sync.OnceValue(func() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: callTimeout,
			IdleConnTimeout:     time.Minute,
		},
		// The authorisation and the user's code go to the address that was given, and no other.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
})

// A RefusalError is an answer that is no success.
type RefusalError struct {
	Cluster string
	Status  int
	Text    string // what Flink said, often a stack trace
}

func (e *RefusalError) Error() string {
	status := fmt.Sprint(e.Status, " ", http.StatusText(e.Status))
	switch {
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		return fmt.Sprintf("the cluster at %s answered %s: set sluice.flink.authorization to the header that it wants", e.Cluster, status)
	case e.Status == http.StatusRequestEntityTooLarge && e.Text == "":
		return fmt.Sprintf("a proxy before the cluster at %s answered %s: raise its limit on the size of a request, since a job's jar holds the sluice program", e.Cluster, status)
	case e.Text == "" && Transient(e):
		return fmt.Sprintf("the cluster at %s is not available: it, or a proxy before it, answered %s", e.Cluster, status)
	case e.Text == "":
		return fmt.Sprintf("%s answered %s, not as Flink's REST endpoint does: check the host and port, and the path if it has one", e.Cluster, status)
	}
	first, _, _ := strings.Cut(e.Text, "\n")
	return fmt.Sprintf("the cluster at %s answered %s: %s", e.Cluster, status, first)
}

// A connectionError is a request that got no whole answer.
type connectionError struct {
	address string
	err     error
}

func (e *connectionError) Unwrap() error { return e.err }

func (e *connectionError) Error() string {
	return fmt.Sprintf("cannot reach a Flink cluster at %s: %v\n  check that it is running, and that this is its REST address", e.address, e.err)
}

var errNoAnswer = errors.New("no answer")

// Transient reports whether the same request may well succeed a little later.
func Transient(err error) bool {
	if refusal, ok := errors.AsType[*RefusalError](err); ok {
		busy := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
		return slices.Contains(busy, refusal.Status)
	}
	_, broken := errors.AsType[*connectionError](err)
	return broken
}

// notFound reports whether the cluster answers 404.
func notFound(err error) bool {
	refusal, ok := errors.AsType[*RefusalError](err)
	return ok && refusal.Status == http.StatusNotFound
}

// repeat calls send, and again after a transient failure, for about a second in all.
func repeat(ctx context.Context, send func() error) error {
	for pause := 100 * time.Millisecond; ; pause *= 3 {
		err := send()
		if !Transient(err) || errors.Is(err, errNoAnswer) || pause > time.Second {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

type request struct {
	method, path string
	contentType  string
	body         io.Reader
	timeout      time.Duration
}

// call sends a request that has no body, and does no harm if it arrives twice.
func (c *Client) call(ctx context.Context, method, path string, timeout time.Duration, answer any) error {
	return repeat(ctx, func() error { return c.do(ctx, request{method: method, path: path, timeout: timeout}, answer) })
}

func (c *Client) get(ctx context.Context, path string, answer any) error {
	return c.call(ctx, http.MethodGet, path, callTimeout, answer)
}

func (c *Client) post(ctx context.Context, path string, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	return c.do(ctx, request{http.MethodPost, path, "application/json", bytes.NewReader(body), transferTimeout}, answer)
}

// do sends a request once, and decodes the JSON that comes back into answer unless that is nil.
func (c *Client) do(ctx context.Context, r request, answer any) error {
	if c.Authorization != "" && !private(c.URL) {
		return fmt.Errorf("sluice.flink.authorization would reach %s unencrypted: set security.ssl.rest.enabled to true, or use a tunnel", c.URL.Host)
	}
	limited, cancel := context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("%w in %v", errNoAnswer, r.timeout))
	defer cancel()
	req, err := http.NewRequestWithContext(limited, r.method, c.URL.String()+r.path, r.body)
	if err != nil {
		return c.unreachable(ctx, err)
	}
	for name, value := range map[string]string{"Content-Type": r.contentType, "Authorization": c.Authorization} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	response, err := httpClient().Do(req)
	if err != nil {
		return c.unreachable(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return c.unreachable(ctx, err)
	}
	if response.StatusCode/100 == 2 && (answer == nil || json.Unmarshal(body, answer) == nil) {
		return nil
	}
	var refusal struct{ Errors []string }
	_ = json.Unmarshal(body, &refusal) // then it is not Flink that answers
	return &RefusalError{c.URL.Host, response.StatusCode, strings.Join(refusal.Errors, "\n")}
}

func (c *Client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return &connectionError{c.URL.String(), err}
}

// private reports whether nobody on the way can read what is sent to u.
func private(u url.URL) bool {
	return u.Scheme == "https" || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}
