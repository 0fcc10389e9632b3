package interp_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/interp"
)

func TestWithoutPasswords(t *testing.T) {
	s := newSession(t, interp.Options{Native: "off"})
	for code, want := range map[string]string{
		`f("postgres://me:p%40ss@db:5432/shop", "a@b")`:     `f("postgres://me@db:5432/shop", "a@b")`,
		"u := `mysql://me:p@/s#s@db/shop`":                  "u := `mysql://me@db/shop`",
		`"postgres://db/shop?password=x&sslmode=require"`:   `"postgres://db/shop?sslmode=require"`,
		`"postgres://db:5432/shop?user=me@corp&password=x"`: `"postgres://db:5432/shop?user=me@corp"`,
		`sql.Open("mysql", "me:x@tcp(db)/shop")`:            `sql.Open("mysql", "me@tcp(db)/shop")`,
		`sql.Open("pgx", "host=db password='x y' user=me")`: `sql.Open("pgx", "host=db user=me")`,
		`sql.Open("pgx", "password=x host=db")`:             `sql.Open("pgx", "host=db")`,
		`fmt.Sprintf("postgres://me:%s@db", secret)`:        "",
		`"postgres://me:" + secret + "@db"`:                 "",
		`"postgres://me@db:5432/shop"`:                      "",
		`strings.Contains(line, "password=x")`:              "",
	} {
		if want == "" {
			want = code
		}
		if got := s.WithoutPasswords([]string{code})[0]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSavedScriptHasNoPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	s := newSession(t, interp.Options{Native: "off"})
	stderr := capture(t, &os.Stderr)
	mustRun(t, s, `shop := "postgres://me:hush@127.0.0.1/shop"`)
	mustRun(t, s, "%save all.sluice\n%save all.sluice")
	saved, err := os.ReadFile("all.sluice")
	if notice := stderr(); !strings.Contains(string(saved), `"postgres://me@127.0.0.1/shop"`) || !strings.Contains(notice, "PGPASSWORD") {
		t.Errorf("saved %q (%v), with the notice %q", saved, err, notice)
	}
}

func TestSavedScriptHasNoPasswordInAVariable(t *testing.T) {
	t.Chdir(t.TempDir())
	s := newSession(t, interp.Options{Native: "off"})
	capture(t, &os.Stderr)
	saved := func(cell string) string {
		mustRun(t, s, cell)
		mustRun(t, s, "%save all.sluice")
		text, err := os.ReadFile("all.sluice")
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	if text := saved(`word, password := "hush", "hush-hush"`); !strings.Contains(text, `"hush", "hush-hush"`) {
		t.Errorf("a script that has no database was changed: %s", text)
	}
	if text := saved(`shop := "postgres://me:" + word + "@127.0.0.1/shop"`); strings.Contains(text, "hush") {
		t.Errorf("saved %s", text)
	}
	t.Setenv("PGPASSWORD", "later")
	mustRun(t, s, "%load all.sluice")
	mustRun(t, s, `if !strings.Contains(shop, ":later@") { panic(shop) }`)
}

func TestAPasswordThatWasUsedIsLeftOutWhereverItStands(t *testing.T) {
	t.Chdir(t.TempDir())
	s := newSession(t, interp.Options{Native: "off"})
	capture(t, &os.Stderr)
	entries := []string{
		`parts := []string{"postgres://me", "hush"}`,
		`shop := strings.Join(parts, ":") + "@/shop?host=" + os.Getenv("NO_SERVER")`,
		`_ = env.ReadDatabase(shop, "select 1").Err() != nil`,
	}
	t.Setenv("NO_SERVER", t.TempDir())
	for _, entry := range entries {
		mustRun(t, s, entry)
	}
	mustRun(t, s, "%save all.sluice")
	saved, err := os.ReadFile("all.sluice")
	for _, text := range []string{string(saved), s.WithoutPasswords(entries)[0]} {
		if strings.Contains(text, "hush") || !strings.Contains(text, `{"postgres://me", os.Getenv("PGPASSWORD")}`) {
			t.Errorf("kept %s (%v)", text, err)
		}
	}
}
