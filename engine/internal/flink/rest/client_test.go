package rest

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestWhereAuthorisationMayGo(t *testing.T) {
	for u, want := range map[url.URL]bool{
		{Scheme: "https", Host: "flink.invalid:8081"}:    true,
		{Scheme: "http", Host: "localhost:8081"}:         true,
		{Scheme: "http", Host: "[::1]:8081"}:             true,
		{Scheme: "http", Host: "flink.invalid:8081"}:     false,
		{Scheme: "http", Host: "localhost.invalid:8081"}: false,
	} {
		if private(u) != want {
			t.Errorf("private(%v) is not %v", &u, want)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request went to another server") }))
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	client := Client{URL: url.URL{Scheme: "http", Host: server.Listener.Addr().String()}, Authorization: "Bearer dummy"}
	if _, err := client.Overview(t.Context()); err == nil {
		t.Error("a redirect was taken for a cluster")
	}
}
