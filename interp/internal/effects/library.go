package effects

import (
	"go/types"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// access says which of its arguments a library function may write through. A receiver is the first.
type access int

const (
	writesAll     access = iota // and may call any exported method
	usesInterface               // like writesAll, but it calls only the methods that its first parameter names
	writesFirst
	writesLast
	reordersFirst // it moves the elements of a slice, but leaves alone what they point to
	unwraps       // it hands out what an error wraps, as its result or through its second argument

	// The rest write through none. They differ in whether their results lead to their arguments.

	wraps // its result is new, and holds them
	lends // its results may be parts of them
	readsOnly
)

// methodsCalled names the methods of its arguments that a listed function may call.
func methodsCalled(access access) []string {
	names := []string{"String", "GoString", "Error", "Format", "Unwrap", "Is", "As", "MarshalJSON", "MarshalText", "IsZero"}
	switch access {
	case writesFirst:
		return append(names, "Write", "WriteString")
	case writesLast:
		return append(names, "UnmarshalJSON", "UnmarshalText", "Scan")
	}
	return names
}

type rule struct {
	names  *regexp.Regexp
	access access
}

// rules match full names, such as "strings.Cut" and "(*regexp.Regexp).Find". The first
// that matches counts. Those that write nothing are also safe to call from many goroutines.
var rules = sync.OnceValue(func() []rule {
	match := func(access access, names string) rule { return rule{regexp.MustCompile(`^(?:` + names + `)$`), access} }
	return []rule{
		match(writesAll, `\(\*regexp\.Regexp\)\.(Longest|UnmarshalText|Expand\w*|\w*Reader\w*)|.*\)\.Append\w*|`+
			`\(\*strings\.Replacer\)\.WriteString|bytes\.NewBuffer|path/filepath\.Walk\w*|time\.AfterFunc|regexp\.MatchReader`),
		match(usesInterface, `sort\.(Sort|Stable|IsSorted)|container/heap\.\w+`),
		match(writesFirst, `(strconv|fmt|unicode/utf8|unicode/utf16)\.Append\w*|unicode/utf8\.EncodeRune|fmt\.Fprint\w*|io\.WriteString|\(\*encoding/csv\.Writer\)\.Write|`+
			`\(\*?(strings\.Builder|bytes\.Buffer|bufio\.Writer|io\.Writer)\)\.Write(String|Byte|Rune)?|`+
			`\(\*math/big\.(Int|Float|Rat)\)\.(Set|SetInt|Add|Sub|Mul|Quo|Rem|Div|Mod|Exp|Neg|Abs|And|Or|Xor|Lsh|Rsh|Sqrt)`),
		match(writesLast, `encoding/json\.Unmarshal|fmt\.Sscan\w*`),
		match(unwraps, `errors\.(As|Unwrap)`),
		match(reordersFirst, `sort\.(Ints|Float64s|Strings|Slice|SliceStable)`),
		match(wraps, `fmt\.Errorf|errors\.Join`),
		match(lends, `bytes\.(Cut\w*|Fields\w*|Lines|NewReader|Split\w*|Trim\w*)|\(\*regexp\.Regexp\)\.(Copy|Find(All)?(Submatch)?|SubexpNames)|`+
			`\(net\.IP\)\.To(4|16)`),
		match(readsOnly, `(strings|bytes|strconv|math|math/bits|math/cmplx|unicode|unicode/utf8|unicode/utf16|regexp|path|path/filepath|time|html|net/netip)\.\w+|`+
			`\(\*(regexp\.Regexp|strings\.Replacer|time\.Location)\)\.\w+|\((time|net/netip)\.\w+\)\.\w+|`+
			`fmt\.(Sprint\w*|Print\w*)|log\.Print\w*|errors\.(Is|New)|\(error\)\.Error|\(fmt\.Stringer\)\.String|`+
			`sort\.(Search\w*|\w+AreSorted|SliceIsSorted)|reflect\.(DeepEqual|TypeOf)|encoding/json\.(Marshal\w*|Valid)|`+
			`encoding/hex\.(EncodeToString|DecodeString)|\(\*encoding/base64\.Encoding\)\.(EncodeToString|DecodeString)|`+
			`crypto/(md5|sha1|sha256|sha512)\.Sum\w*|hash/crc32\.Checksum\w*|`+
			`\(\*net\.IPNet\)\.(Contains|String)|\(net\.IP\)\.(Equal|String|Is\w+)|\((net/url\.Values|net/http\.Header)\)\.(Get|Has)|`+
			`\(\*net/url\.URL\)\.(String|Hostname|Query|Port|IsAbs|EscapedPath|RequestURI|Parse|ResolveReference|JoinPath)|`+
			`\(\*math/big\.(Int|Float|Rat)\)\.(Cmp|CmpAbs|Sign|String|Text|Int64|Uint64|IsInt64|Float64|Bit|BitLen)|`+
			`\(\*(strings\.Builder|bytes\.Buffer)\)\.(String|Len)|crypto/hmac\.(New|Equal)|\(encoding/binary\.\w+Endian\)\.Uint\d+|`+
			`\(.*/engine\.RuntimeContext\)\.\w+|main\.ᐧfail`),
	}
})

var accessByName sync.Map

func accessOf(name string) access {
	if known, ok := accessByName.Load(name); ok {
		return known.(access)
	}
	result := writesAll
	for _, r := range rules() {
		if r.names.MatchString(name) {
			result = r.access
			break
		}
	}
	accessByName.Store(name, result)
	return result
}

// appends reports whether a function that writes its first argument also returns it.
func appends(callee *types.Func) bool {
	return strings.HasPrefix(callee.Name(), "Append") || callee.Pkg().Path() == "math/big"
}

// IsFormatter reports whether a function that only reads its arguments may call their method of this name, to make text of them.
func IsFormatter(method string) bool {
	return slices.Contains([]string{"String", "GoString", "Format", "MarshalJSON", "MarshalText"}, method)
}

// OnlyReads reports whether the library function with this full name is known to write through none of its arguments.
func OnlyReads(name string) bool { return accessOf(name) >= wraps }
