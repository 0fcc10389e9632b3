// Package webui serves a page that shows jobs and their plans while they run.
//
// The page (in assets) polls /jobs and draws what it gets. Nothing can be changed
// through it. It listens on loopback only, and since errors quote records, it gives
// the jobs only to those who have the secret token in its address.
package webui

import (
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

//go:embed assets
var assets embed.FS

// A Job is a snapshot of one job.
type Job struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	State     string        `json:"state"`
	Failure   string        `json:"failure,omitempty"`
	Attempt   int           `json:"attempt"`
	Started   time.Time     `json:"started"`
	Elapsed   time.Duration `json:"elapsedNanos"`
	Operators []Operator    `json:"operators,omitempty"` // inputs come before their readers
}

// An Operator is one box in a job's plan.
type Operator struct {
	ID     int           `json:"id"`
	Name   string        `json:"name"`
	Detail string        `json:"detail"`
	Inputs []int         `json:"inputs,omitempty"`
	Rows   int64         `json:"rows"`
	Calls  int64         `json:"calls,omitempty"`
	Time   time.Duration `json:"timeNanos"`
}

// A Server is a running web UI.
type Server struct {
	http  *http.Server
	port  int
	token string
}

// Start serves the jobs that jobs returns on a loopback port, or on any free one if port is 0.
func Start(port int, jobs func() []Job) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	s := &Server{port: listener.Addr().(*net.TCPAddr).Port, token: rand.Text()}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /jobs", func(w http.ResponseWriter, r *http.Request) {
		if !s.admits(w, r) {
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(append([]Job{}, jobs()...)) // fails only if the browser has gone
	})
	for route, file := range map[string]string{"/{$}": "index.html", "/app.js": "app.js", "/plan.js": "plan.js", "/layout.js": "layout.js", "/format.js": "format.js", "/style.css": "style.css", "/icon.svg": "icon.svg"} {
		mux.HandleFunc("GET "+route, func(w http.ResponseWriter, r *http.Request) {
			if file == "index.html" && !s.admits(w, r) {
				return
			}
			if strings.HasSuffix(file, ".js") { // the system's table of types may be wrong, and browsers are strict about modules
				w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
			}
			http.ServeFileFS(w, r, assets, "assets/"+file)
		})
	}
	s.http = &http.Server{Handler: localOnly(mux), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.http.Serve(listener) }() // returns on Close
	return s, nil
}

// admits reports whether a request has the token, and refuses it if not. The token is not
// kept in a cookie, which a browser would also send to other users' ports on this machine.
func (s *Server) admits(w http.ResponseWriter, r *http.Request) bool {
	if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("token")), []byte(s.token)) != 1 {
		http.Error(w, "The token is missing or wrong. Open the whole address that Sluice printed, with its ?token=.", http.StatusForbidden)
		return false
	}
	return true
}

// localOnly refuses requests made under another name than the machine's own. A
// foreign page could otherwise point its name at 127.0.0.1 and read the jobs.
// Any port passes, so that a tunnel works.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
		if host != "localhost" && host != "127.0.0.1" && host != "::1" {
			http.Error(w, "The web UI answers only as localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// Port returns the port that the server listens on.
func (s *Server) Port() int { return s.port }

// URL returns the address of the page, with its token.
func (s *Server) URL() string {
	return "http://127.0.0.1:" + strconv.Itoa(s.port) + "/?token=" + s.token
}

// Close stops the server.
func (s *Server) Close() error { return s.http.Close() }
