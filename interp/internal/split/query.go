package split

import (
	"regexp"
	"strings"
	"sync"
)

// takeQuery gives the text of a %sql command, of which first is on the command's own line, and
// the number of further lines that it takes. It ends at a semicolon that ends a line, and without
// one it is open. A query that begins on the command's line also ends at an empty line, or before
// a line that is plainly Go.
func takeQuery(first string, lines []string) (text string, taken int, open bool) {
	wholeCell := strings.TrimSpace(first) == ""
	text = first
	for taken = range len(lines) + 1 {
		code, quoted := bareSQL(text)
		if !quoted && strings.HasSuffix(code, ";") {
			return text, taken, false
		}
		if taken == len(lines) {
			break
		}
		line := lines[taken]
		if !wholeCell && (strings.TrimSpace(line) == "" || !quoted && !wantsMore(code) && plainlyGo.MatchString(line)) {
			return text, taken, false
		}
		text += line
	}
	return text, taken, taken == 0 || strings.TrimSpace(lines[taken-1]) != ""
}

var (
	plainlyGo = regexp.MustCompile(`^(%[A-Za-z]|func |_\s*$|_\.|\w+(, \w+)* := |\w+(\.\w+)*\.[A-Z]\w*\()`)
	// looksLikeQuery matches the start of a query. In Go, select takes a brace and no name is followed by another.
	looksLikeQuery = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*(select\s+[^{\s]|(from|with|pivot|unpivot)\s+['\pL])`)
	})
	// lastWantsMore matches the end of SQL that cannot end there.
	lastWantsMore = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)([,(+\-/<>=|%]|\b(select|from|where|and|or|not|by|on|join|as|when|then|else|having|qualify|distinct))$`)
	})
	// textOrComment matches SQL's strings, quoted names and comments, also one that is not closed.
	textOrComment = regexp.MustCompile(`'[^']*'?|"[^"]*"?|--.*|/\*(?s:.*?)(?:\*/|\z)`)
)

func wantsMore(code string) bool {
	return lastWantsMore().MatchString(code) || strings.Count(code, "(") > strings.Count(code, ")")
}

// bareSQL gives SQL without its comments and with an x for whatever is quoted. quoted says that it ends within quotes.
func bareSQL(text string) (code string, quoted bool) {
	code = textOrComment.ReplaceAllStringFunc(text, func(part string) string {
		if part[0] == '-' || part[0] == '/' {
			quoted = part[0] == '/' && !strings.HasSuffix(part, "*/")
			return " "
		}
		quoted = len(part) == 1 || part[len(part)-1] != part[0]
		return "x"
	})
	return strings.TrimSpace(code), quoted
}

// OpenQuote gives the offset of the quote or the comment that SQL ends within, or -1.
func OpenQuote(sql string) int {
	parts := textOrComment.FindAllStringIndex(sql, -1)
	if len(parts) == 0 {
		return -1
	}
	last := parts[len(parts)-1]
	if _, quoted := bareSQL(sql[last[0]:]); quoted || sql[last[0]] == '-' && last[1] == len(sql) {
		return last[0]
	}
	return -1
}
