package interp

import (
	"regexp"
	"strings"
	"sync"

	"github.com/sluice/sluice/interp/internal/secrets"
)

// passwordPatterns match the ways to write a database's address. The first group is what goes, and the second the password in it.
var passwordPatterns = sync.OnceValue(func() []*regexp.Regexp {
	const (
		scheme = `(?i)\b(?:postgres|postgresql|mysql|mariadb)://`
		plain  = "[^\\s\"`]"
		secret = `(?:\\"|` + plain + `)+`
		inText = "[^\n\"`]*"
	)
	return []*regexp.Regexp{
		regexp.MustCompile(scheme + "[^\\s\"`:/]*(:(" + secret + "))@"),
		regexp.MustCompile(scheme + plain + "*\\?(password=([^\\s\"`&']+)&?)"),
		regexp.MustCompile(scheme + plain + "*(&password=([^\\s\"`&']+))"),
		regexp.MustCompile("[\"`][\\w.-]+(:(" + secret + `))@(?:tcp\(|unix\(|/)`),
		regexp.MustCompile(`\b(?:host|dbname|user)=` + inText + "( password=('[^'\n]*'|" + plain + "+))"),
		regexp.MustCompile("[\"`](password=('[^'\n]*'|" + plain + "+) )" + inText + `\b(?:host|dbname|user)=`),
	}
})

// noPassword matches what code fills in later, as with fmt.Sprintf or os.ExpandEnv, and a port before a query that has an @.
var noPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^'?(%(\[\d+\])?[sv]|\$[A-Z_]+|\$\{\w+\})'?$|^\d+/[^?]*\?\w+=`)
})

var usesDatabase = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(Read|Write)Database\(|sql\.Open|(?i:(postgres|postgresql|mysql|mariadb)://)`)
})

// Conceal implements host.Keeper.
func (h namingHost) Conceal(password, variable string) { h.session.passwords.Add(password, variable) }

// WithoutPasswords returns entries without the passwords that are spelt out in them. It is for a file that keeps entries
// as they come, and a later one may show a password in an earlier. An address then takes its password from PGPASSWORD, ~/.pgpass or MYSQL_PWD.
func (s *Session) WithoutPasswords(entries []string) []string {
	found := secrets.Find(strings.Join(entries, "\n"), true, &s.passwords)
	cleaned := make([]string, len(entries))
	for i, entry := range entries {
		cleaned[i] = withoutAddressPasswords(found.Remove(entry))
	}
	return cleaned
}

// scriptWithoutPasswords is WithoutPasswords for some cells of a whole script, which shows what their variables are for.
func (s *Session) scriptWithoutPasswords(cells, script string) string {
	return withoutAddressPasswords(secrets.Find(script, usesDatabase().MatchString(script), &s.passwords).Remove(cells))
}

func withoutAddressPasswords(code string) string {
	if !strings.Contains(code, "@") && !strings.Contains(code, "password=") { // the history asks about every entry again and again
		return code
	}
	for _, pattern := range passwordPatterns() {
		code = pattern.ReplaceAllStringFunc(code, func(address string) string {
			at := pattern.FindStringSubmatchIndex(address)
			if noPassword().MatchString(address[at[4]:at[5]]) {
				return address
			}
			return address[:at[2]] + address[at[3]:]
		})
	}
	return code
}
