package vfs

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func writeAll(t *testing.T, path, content string) error {
	at, err := Parse(path)
	must(t, err)
	target, err := at.Create(t.Context(), false)
	if err != nil {
		return err
	}
	defer target.Abort()
	_, err = io.WriteString(target, content)
	must(t, err)
	must(t, target.Finish())
	return target.Commit()
}

// useProfile replaces the keys in the environment by the profile p.
func useProfile(t *testing.T, settings string) {
	unset(t, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
	t.Setenv("AWS_PROFILE", "p")
	must(t, os.WriteFile(os.Getenv("AWS_CONFIG_FILE"), []byte("[profile p]\n"+settings+"\n"), 0o600))
}

const profileKeys = "aws_access_key_id = profile-key\naws_secret_access_key = profile-secret\n"

func TestFailingCredentialsAreAnError(t *testing.T) {
	for want, settings := range map[string]string{
		"failed to get shared config profile": "",
		"credential_process":                  "credential_process = exit 3",
		"is not the JSON":                     "credential_process = echo SecretAccessKey=hush",
		"SSO":                                 "sso_start_url = http://127.0.0.1/start\nsso_region = eu-west-1\nsso_account_id = 1\nsso_role_name = r",
		"AssumeRole":                          "role_arn = arn:aws:iam::123456789012:role/r\nsource_profile = base\n[profile base]\n" + profileKeys,
	} {
		t.Run(want, func(t *testing.T) {
			m := newMockS3(t, "f")
			useProfile(t, settings)
			if settings == "" {
				t.Setenv("AWS_PROFILE", "misspelt")
			}
			_, err := readAll(t, "s3://b/f")
			wantError(t, err, want)
			if strings.Contains(fmt.Sprint(err), "hush") {
				t.Errorf("a secret is shown: %v", err)
			}
			for _, r := range m.requests {
				if strings.HasPrefix(r.URL.Path, "/store/b") {
					t.Errorf("the bucket was asked for %s", r.URL)
				}
			}
		})
	}
}

func TestCredentialsAreFetchedOnce(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	m := newMockS3(t, "f")
	script := filepath.Join(t.TempDir(), "keys")
	must(t, os.WriteFile(script, []byte(`echo run >> "$0.log"; echo '{"Version": 1, "AccessKeyId": "process-key", "SecretAccessKey": "s"}'`), 0o600))
	useProfile(t, "credential_process = sh "+script)
	for range 3 {
		_, err := readAll(t, "s3://b/f")
		must(t, err)
	}
	log, err := os.ReadFile(script + ".log")
	if signed := m.requests[0].Header.Get("Authorization"); string(log) != "run\n" || !strings.Contains(signed, "process-key/") {
		t.Errorf("the runs are %q (%v), and the signature is %s", log, err, signed)
	}
}

func TestProfileNamesRegionAndEndpoint(t *testing.T) {
	m := newMockS3(t, "f")
	useProfile(t, profileKeys+"region = eu-north-1\nendpoint_url = "+m.url)
	unset(t, "AWS_ENDPOINT_URL")
	client, err := connectS3(t.Context())
	must(t, err)
	if endpoint := client.Options().BaseEndpoint; endpoint == nil || *endpoint != m.url {
		t.Fatal("the profile's endpoint is not used") // and no request is sent
	}
	_, err = readAll(t, "s3://b/f")
	must(t, err)
	if signed := m.requests[0].Header.Get("Authorization"); !strings.Contains(signed, "profile-key/") || !strings.Contains(signed, "/eu-north-1/") {
		t.Errorf("the signature is %s", signed)
	}
}

func TestNoCredentialsAreAnonymous(t *testing.T) {
	m := newMockS3(t, "f")
	unset(t, "AWS_SECRET_ACCESS_KEY")
	_, err := readAll(t, "s3://b/f")
	wantError(t, err, "only one of")
	unset(t, "AWS_ACCESS_KEY_ID")
	if got, err := readAll(t, "s3://b/f"); got != "f" || m.requests[0].Header.Get("Authorization") != "" {
		t.Errorf("got %q, %v, with the headers %v", got, err, m.requests[0].Header)
	}
}

func TestBucketTellsItsRegion(t *testing.T) {
	m := newMockS3(t, "f")
	m.before = func(w http.ResponseWriter, r *http.Request) bool {
		elsewhere := !strings.Contains(r.Header.Get("Authorization"), "/ap-south-1/")
		if elsewhere {
			w.Header().Set("X-Amz-Bucket-Region", "ap-south-1")
			refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
		}
		return elsewhere
	}
	if got, err := readAll(t, "s3://b/f"); got != "f" || len(m.requests) != 3 {
		t.Errorf("got %q, %v, in %d requests", got, err, len(m.requests))
	}
}

func TestKeysThatMayOnlyWrite(t *testing.T) {
	m := newMockS3(t, "old")
	m.before = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPut {
			refuse(w, http.StatusForbidden, "AccessDenied")
		}
		return r.Method != http.MethodPut
	}
	must(t, writeAll(t, "s3://b/new", "x"))
	wantError(t, writeAll(t, "s3://b/old", "x"), "the file exists")
	if m.objects["new"] != "x" || m.objects["old"] != "old" {
		t.Errorf("the bucket holds %v", m.objects)
	}
}

func TestUploadWhoseAnswerIsLost(t *testing.T) {
	for _, c := range []struct {
		size   int
		stored bool // by the first attempt, or else by someone else
	}{{1, true}, {9 << 20, true}, {1, false}} {
		m, lost := newMockS3(t), false
		m.before = func(w http.ResponseWriter, r *http.Request) bool {
			if lost || r.Header.Get("If-None-Match") == "" {
				return false
			}
			if c.stored {
				m.answer(httptest.NewRecorder(), r)
			} else {
				m.objects["f"] = "theirs"
			}
			lost = true
			refuse(w, http.StatusServiceUnavailable, "SlowDown")
			return true
		}
		err := writeAll(t, "s3://b/f", strings.Repeat("x", c.size))
		if !c.stored {
			wantError(t, err, "the file exists")
		} else if err != nil || !lost || len(m.objects["f"]) != c.size {
			t.Errorf("%d of %d bytes were stored: %v", len(m.objects["f"]), c.size, err)
		}
	}
}

func TestBrokenObjectGoesOn(t *testing.T) {
	m := newMockS3(t)
	m.objects["f"] = noise(5, 50_000)
	m.before = func(w http.ResponseWriter, r *http.Request) bool {
		m.answer(&cutWriter{ResponseWriter: w, left: 9000}, r)
		return true
	}
	if got, err := readAll(t, "s3://b/f"); got != m.objects["f"] {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestListings(t *testing.T) {
	m := newMockS3(t, "d/a.csv", "d/sub/b.csv", "logs/2024-1.csv", "logs/2024-2.csv")
	for _, marker := range []string{"d", "d/", "d/sub", "d/sub_$folder$", "d/gone_$folder$"} {
		m.objects[marker] = ""
	}
	for i := range 300 {
		m.objects[fmt.Sprintf("logs/2023-%d.csv", i)] = "x"
		m.objects[fmt.Sprintf("lake/n=%d/m=1/f", i)] = "x"
	}
	for _, c := range []struct {
		path                    string
		files, requests, listed int
	}{
		{"d", 1, 3, 7},
		{"d/**/*", 2, 3, 6},
		{"logs/2024-*.csv", 2, 4, 2}, // one request looks for the marker of an unfinished write
		{"lake/*/*/*", 300, 5, 300},
		{"lake", 300, 8, 601},
	} {
		m.requests, m.listed = nil, 0
		files, err := list(t, "s3://b/"+c.path)
		if len(files) != c.files || len(m.requests) > c.requests || m.listed > c.listed {
			t.Errorf("%s: %d files (%v) from %d requests, which listed %d keys", c.path, len(files), err, len(m.requests), m.listed)
		}
	}
}

func TestFolderMoves(t *testing.T) {
	defer func(old int64) { largestCopy = old }(largestCopy)
	largestCopy = 16
	m := newMockS3(t, "from/k=a%2Fb+c/a long name", "from/short")
	m.before = func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/refused/short")
		if refused {
			refuse(w, http.StatusForbidden, "AccessDenied")
		}
		return refused
	}
	wantError(t, bucket{"b"}.move(t.Context(), "/from", "/refused"), "access denied")
	must(t, bucket{"b"}.move(t.Context(), "/from", "/to"))
	if got := fmt.Sprint(m.objects); got != "map[to/k=a%2Fb+c/a long name:from/k=a%2Fb+c/a long name to/short:from/short]" {
		t.Errorf("the bucket holds %s", got)
	}
}

func TestHalfAFolderIsNotRead(t *testing.T) {
	m := newMockS3(t, "from/k=1/f.csv", "from/k=2/f.csv")
	m.before = func(w http.ResponseWriter, r *http.Request) bool { // as if the process had been killed
		refused := r.Method == http.MethodDelete || r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/to/k=2/f.csv")
		if refused {
			refuse(w, http.StatusForbidden, "AccessDenied")
		}
		return refused
	}
	wantError(t, bucket{"b"}.move(t.Context(), "/from", "/to"), "access denied")
	m.objects["to/k=1/f.csv"] = "x" // whether or not its copy had begun
	for _, path := range []string{"to", "to/*/*.csv", "to/k=*/*.csv", "to/**/*.csv", "to/part-*"} {
		_, err := list(t, "s3://b/"+path)
		wantError(t, err, "was cut short")
	}
	if got := m.objects["to/k=1/0_sluice_unfinished.csv"]; got != unreadableContent {
		t.Errorf("other programs would read %v", m.objects)
	}

	m.before = nil
	at, err := Parse("s3://b/to")
	must(t, err)
	m.objects[".to.job.parts/partitions/k=3/f.csv"] = "x"
	must(t, at.CommitParts(t.Context(), "job", Replacing{Overwrite: true, Partitions: true}))
	if files, err := list(t, "s3://b/to"); len(files) != 1 || len(m.objects) != 3 {
		t.Errorf("got %v, %v, from %v", files, err, m.objects)
	}
}
