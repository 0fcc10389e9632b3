package secrets

import (
	"strings"
	"testing"
)

func TestRemove(t *testing.T) {
	const pg, my = `os.Getenv("PGPASSWORD")`, `os.Getenv("MYSQL_PWD")`
	// Each has the password "hush", and says what takes its place.
	for code, want := range map[string]string{
		`password := "hush"`:                                                                                                     pg,
		`var dbPass string = "hush"`:                                                                                             pg,
		"const (\n\tuser = \"me\"\n\tpw = \"hush\"\n)\nx := \"y\"":                                                               `""`,
		`c := mysql.Config{User: "me", Passwd: "hush"}`:                                                                          my,
		`c.User, c.Password = "me", "hush"`:                                                                                      pg,
		`a, b := "hush", "db"; u := "postgres://me:" + a + "@" + b`:                                                              pg,
		`a := "hush"; u := "mysql://" + me + ":" + url.QueryEscape(a) + "@db"`:                                                   my,
		`u := "postgres://me:" + url.QueryEscape("hush") + "@db"`:                                                                pg,
		`a := "hush"; u := "host=db password=" + a`:                                                                              pg,
		`a, b := "me", "hush"; u := fmt.Sprintf("postgres://%s:%s@db:%d", a, b, f(1, 2))`:                                        pg,
		`fmt.Sprintf("host=%s port=%d password=%s", "db", 5432, "hush")`:                                                         pg,
		`sql.Open("mysql", fmt.Sprintf("%s:%s@tcp(db)/shop", "me", "hush"))`:                                                     my,
		`u := url.URL{User: url.UserPassword("me", "hush")}`:                                                                     pg,
		`os.Setenv("MYSQL_PWD", "hush")`:                                                                                         my,
		`k := "hush"; os.Setenv("AWS_SECRET_ACCESS_KEY", k)`:                                                                     `os.Getenv("AWS_SECRET_ACCESS_KEY")`,
		`a := "hush"; b := a; c := b; u := "postgres://me:" + c + "@db"`:                                                         pg,
		`func dsn(u, p string) string { return "postgres://" + u + ":" + p + "@db" }; dsn("me", "hush")`:                         pg,
		`func open(f func(a, b int), password string, n int) {}; a := "hush"; open(nil, a, 1)`:                                   pg,
		`func (d DB) dsn(p string) string { return "mysql://me:" + p + "@db" }; via := func(q string) { d.dsn(q) }; via("hush")`: my,
		`func word() string { return "hush" }; u := "postgres://me:" + word() + "@db"`:                                           pg,
		`func word() string { return "hush" }; password := word()`:                                                               pg,

		`func dsn(u, p string) string { return "postgres://" + u + ":" + p + "@db" }; dsn("hush", x)`:                    `"hush"`,
		`func dsn(p string) string { return "postgres://me:" + p + "@db" }; func f(p string) {}; p := "hush"; f("hush")`: `"hush"`,
		`func f(password`:                `"hush"`,
		`f := func`:                      `"hush"`,
		`pwd, compass := "hush", "hush"`: `"hush"`,
		`host := "hush"; u := "postgres://db:" + host`:  `"hush"`,
		`password := os.Getenv("hush")`:                 `"hush"`,
		`if password == "hush" { f(password, "hush") }`: `"hush"`,
		`fmt.Sprintf("%s:%s", "hush", "hush")`:          `"hush"`,
		`f("hush", x := `:                               `"hush"`,
	} {
		if got := Find(code, true, &Used{}).Remove(code); got != strings.ReplaceAll(code, `"hush"`, want) {
			t.Errorf("%s became %s", code, got)
		}
	}
}
