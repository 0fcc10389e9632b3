// Package secrets takes out of Go code the passwords that stand in strings of their own.
//
// [Find] tells which variables hold one, by their names or because they lead to its place in a database's address (flow.go).
// [Used] adds the passwords that databases have been given, whichever way they came. [Variables.Remove] has the
// code read them from the environment. It works on tokens (words.go), since a script is no Go file.
package secrets

import (
	"go/token"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	passwordName = lazy(`(?i)passw(or)?d$|^(db|pg|sql|mysql|my)?_?(pass|pw)$|^(db|pg|sql|mysql)_?pwd$`)
	// These match what comes before a password in an address, or after it.
	passwordSetting = lazy(`(^|[?& ])password='?$`)
	urlUser         = lazy(`(?i)^((postgres|postgresql|mysql|mariadb)://[^/@\s]*)?:$`)
	mysqlHost       = lazy(`^@(tcp\(|unix\(|/)`)
	formatVerb      = lazy(`%[sv]`)
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// secretSettings are the environment's variables that code may set to a secret.
var secretSettings = []string{"PGPASSWORD", "MYSQL_PWD", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}

// Used are the passwords that have been given to databases. It is safe for concurrent use.
type Used struct{ settings sync.Map }

// Add notes a password, and the environment's variable that takes its place.
func (u *Used) Add(password, setting string) {
	if password != "" {
		u.settings.Store(password, setting)
	}
}

// Variables are those that hold passwords.
type Variables struct {
	// For each name and each string, the environment's variable that takes its place.
	names, values map[string]string
	parameters    map[string][]string // of the code's functions
	byName        bool                // any whose name says so holds one
	usual         string              // the environment's variable for the code's database
}

// Find returns what code lets flow to where a password goes, and with byName also to any name like that of one.
func Find(code string, byName bool, used *Used) Variables {
	v := Variables{names: map[string]string{}, values: map[string]string{}, byName: byName, usual: "PGPASSWORD"}
	if lower := strings.ToLower(code); !strings.Contains(lower, "postgres") && (strings.Contains(lower, "mysql") || strings.Contains(lower, "mariadb")) {
		v.usual = "MYSQL_PWD"
	}
	for password, setting := range used.settings.Range {
		for _, spelling := range []string{password.(string), url.QueryEscape(password.(string))} {
			v.values[spelling] = setting.(string)
		}
	}
	words := scan(code)
	for w, setting := range v.passwordsIn(words) {
		v.add(w, setting)
	}
	v.parameters = words.parameters()
	flows := words.flows(v.parameters)
	for known := -1; known < len(v.names); {
		known = len(v.names)
		for _, f := range flows {
			if setting := v.settingOf(f.to); setting != "" {
				v.add(f.from, setting)
			}
		}
	}
	return v
}

func (v Variables) add(w word, setting string) {
	if w.kind == token.IDENT && v.names[w.text] == "" {
		v.names[w.text] = setting
	}
}

// settingOf returns the environment's variable for a name that holds a password, or "".
func (v Variables) settingOf(name string) string {
	unqualified := name[strings.LastIndexByte(name, '.')+1:]
	if setting := v.names[name]; setting != "" || !v.byName || !passwordName().MatchString(unqualified) {
		return setting
	}
	return v.usual
}

// Remove returns code with a call of os.Getenv in the place of each password. A constant becomes empty.
func (v Variables) Remove(code string) string {
	words := scan(code)
	found := v.passwordsIn(words)
	for _, f := range words.flows(v.parameters) {
		if setting := v.settingOf(f.to); setting != "" {
			found[f.from] = setting
		}
	}
	for _, w := range words {
		if setting := v.values[w.value()]; setting != "" {
			found[w] = setting
		}
	}
	for _, w := range slices.Backward(words) {
		setting, isPassword := found[w]
		if !isPassword || w.value() == "" {
			continue
		}
		instead := "os.Getenv(" + strconv.Quote(setting) + ")"
		if w.constant {
			instead = `""`
		}
		code = code[:w.offset] + instead + code[w.offset+len(w.text):]
	}
	return code
}

// passwordsIn returns the words that stand where a password goes, each with the environment's variable for it.
func (v Variables) passwordsIn(all words) map[word]string {
	found := map[word]string{}
	for i, w := range all {
		switch next := all.at(i + 1).kind; {
		case w.kind == token.STRING && next == token.ADD:
			value, end := all.operandAt(i + 2)
			if all.at(end).kind != token.ADD {
				end = len(all)
			}
			if isPasswordPlace(w.value(), all.at(end+1).value()) {
				found[value] = v.usual
			}
		case w.kind == token.IDENT && next == token.LPAREN:
			v.addArguments(found, w.text, all.listAt(i+2))
		}
	}
	return found
}

func (v Variables) addArguments(found map[word]string, function string, args []word) {
	switch {
	case len(args) < 2:
	case function == "UserPassword":
		found[args[1]] = v.usual
	case function == "Setenv" && slices.Contains(secretSettings, args[0].value()):
		found[args[1]] = args[0].value()
	case function == "Sprintf":
		format := args[0].value()
		for k, verb := range formatVerb().FindAllStringIndex(format, -1) {
			k += strings.Count(format[:verb[0]], "%d")
			if k+1 < len(args) && isPasswordPlace(format[:verb[0]], format[verb[1]:]) {
				found[args[k+1]] = v.usual
			}
		}
	}
}

func isPasswordPlace(before, after string) bool {
	if passwordSetting().MatchString(before) {
		return true
	}
	inURL := urlUser().MatchString(before) && strings.HasPrefix(after, "@")
	return inURL || strings.HasSuffix(before, ":") && mysqlHost().MatchString(after)
}
