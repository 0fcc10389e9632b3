package chunk

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// charset returns the encoding of a name, which is encoding.Nop for UTF-8: the
// formats check that themselves, so as to name the line.
func charset(name string) (encoding.Encoding, error) {
	if name == "" {
		return encoding.Nop, nil
	}
	for _, spelling := range []string{name, strings.ReplaceAll(name, "-", "")} {
		e, _ := htmlindex.Get(spelling)
		if strings.HasSuffix(strings.ToLower(spelling), "ascii") && e != nil { // which browsers take for windows-1252
			return ianaindex.IANA.Encoding("us-ascii")
		}
		if e == nil {
			e, _ = ianaindex.IANA.Encoding(spelling)
		}
		switch e {
		case nil, encoding.Replacement:
		case unicode.UTF8:
			return encoding.Nop, nil
		default:
			return e, nil
		}
	}
	return nil, fmt.Errorf(`the Charset %q is not known: use a name such as "latin1", "windows-1252", "utf-16le" or "shift_jis"`, name)
}

const (
	replacement = "\uFFFD"
	// undecodable stands where a decoder has met bytes that its encoding does not have. It is
	// no UTF-8, so the formats refuse its record, and can name the line.
	undecodable = "\xef\xbf\xc0"
)

// A strictDecoder puts undecodable where the decoders of package text put U+FFFD.
type strictDecoder struct {
	transform.Transformer
	genuine []byte // how the encoding spells U+FFFD itself, if it can
}

func newStrictDecoder(e encoding.Encoding, start []byte) strictDecoder {
	d := strictDecoder{Transformer: unicode.BOMOverride(e.NewDecoder())}
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		d.genuine = []byte("\xfd\xff")
	case bytes.HasPrefix(start, []byte("\xfe\xff")):
		d.genuine = []byte("\xff\xfd")
	default:
		once, _ := e.NewEncoder().Bytes([]byte(replacement))
		twice, err := e.NewEncoder().Bytes([]byte(replacement + replacement))
		if err == nil {
			d.genuine = twice[len(once):] // without any byte-order mark
		}
	}
	return d
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, atEOF)
	made := bytes.Count(dst[:nDst], []byte(replacement))
	if made > 0 && (d.genuine == nil || made > bytes.Count(src[:nSrc], d.genuine)) {
		copy(dst, bytes.ReplaceAll(dst[:nDst], []byte(replacement), []byte(undecodable)))
	}
	return nDst, nSrc, err
}

// NotUTF8 gives the reason to refuse a record that is not UTF-8, or "" if it is.
func NotUTF8(record []byte) string {
	switch {
	case utf8.Valid(record):
		return ""
	case bytes.Contains(record, []byte(undecodable)):
		return "the text has bytes that its Charset does not have: set Charset to the encoding that the file was saved in"
	}
	return `the text is not UTF-8: set Charset to the file's encoding, such as "latin1" or "windows-1252"`
}
