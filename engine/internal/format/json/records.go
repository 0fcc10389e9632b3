package json

import (
	"bytes"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/format/chunk"
)

// A layout is how a file holds its records.
type layout struct {
	kind    layoutKind
	lineEnd byte
}

type layoutKind uint8

const (
	inLines layoutKind = iota // a value on each line
	inArray                   // the elements of one array
	inTurn                    // one value after another, over any number of lines
)

func (k layoutKind) String() string {
	return [...]string{"JSON Lines", "one JSON array", "JSON values over several lines"}[k]
}

func frame(file *chunk.File) (chunk.Framing, error) {
	head, _, err := file.Peek(256 << 10)
	if err != nil {
		return chunk.Framing{}, err
	}
	lineEnd := chunk.LineEnd(head)
	found := layout{lineEnd: lineEnd[0]}
	framing := chunk.Framing{LineEnd: lineEnd, TooLong: ": a large file must be JSON Lines, or one array of records"}

	l := &lexer{data: head}
	opener := l.peek()
	start := l.at
	fault, _ := errors.AsType[*syntaxError](l.skip())
	oneLine := bytes.IndexByte(head[start:min(l.at, len(head))], found.lineEnd) < 0
	switch {
	case opener == '[' && (fault != nil || l.done()):
		found.kind, framing.Skip, framing.Cut = inArray, start+1, func(data []byte) int { return cutOutside(data, ',') }
	case !oneLine && (fault == nil || fault.short) || regexp.MustCompile(`(^|[\r\n])\{[\r\n]+[ \t]+"`).Match(head[:min(len(head), 4<<10)]):
		found.kind, framing.Cut = inTurn, func(data []byte) int { return cutOutside(data, found.lineEnd) }
	default:
		framing.Cut = func(data []byte) int { return bytes.LastIndexByte(data, found.lineEnd) + 1 }
		framing.Sync = chunk.SyncLines(found.lineEnd)
	}
	framing.Layout = found
	return framing, nil
}

// cutOutside returns the offset after the last separator that is in no string, array or object.
func cutOutside(data []byte, separator byte) (end int) {
	for i, depth := 0, 0; i < len(data) && depth >= 0; i++ {
		switch c := data[i]; {
		case c == '"':
			for i = plainRun(data, i+1); i < len(data) && data[i] != '"'; i = plainRun(data, min(i+1, len(data))) {
				if data[i] == '\\' {
					i++
				}
			}
		case c|0x20 == '{':
			depth++
		case c|0x20 == '}':
			depth--
		case c == separator && depth == 0:
			end = i + 1
		}
	}
	return end
}

// A fault is an invalid record of a chunk.
type fault struct {
	start, end int
	err        error // a *syntaxError, a *misfit, or the reason
	fatal      bool  // the records after it cannot be found
}

// records walks the records of one chunk.
type records struct {
	lexer
	chunk *chunk.Chunk
	layout
	valid    bool // the whole chunk is UTF-8
	count    int
	closed   bool // the array has ended
	lineStop int  // where the current line ends
}

func newRecords(c *chunk.Chunk) *records {
	return &records{lexer: lexer{data: c.Data}, chunk: c, layout: c.Layout.(layout), valid: utf8.Valid(c.Data)}
}

// read passes the next record to parse, with the lexer at its start. If there is a
// fault, the caller must undo whatever parse did. ok is false at the end of the chunk.
func (r *records) read(parse func(*lexer) error) (f *fault, ok bool) {
	r.data, r.depth = r.chunk.Data, 0
	if r.kind == inArray && r.count == 0 && r.chunk.First && r.peek() == ']' {
		r.at, r.closed = r.at+1, true
	}
	r.count++
	if r.done() && (r.kind != inArray || r.closed || !r.chunk.Last) {
		return nil, false
	}
	start := r.at
	if r.closed {
		return &fault{start, start, r.expected("nothing more"), true}, true
	}
	if r.kind == inLines {
		if start >= r.lineStop {
			line, _, _ := bytes.Cut(r.data[start:], []byte{r.lineEnd})
			r.lineStop = start + len(line)
		}
		r.data = r.data[:r.lineStop]
	}
	err := parse(&r.lexer)
	if _, broken := err.(*syntaxError); err != nil && !broken {
		// A value that does not fit is the lesser fault, and the record's end is still to be found.
		r.at, r.depth = start, 0
		if worse := r.skip(); worse != nil {
			err = worse
		}
	}
	end := min(r.at, len(r.data))
	_, broken := err.(*syntaxError)
	if !broken {
		if worse := r.passSeparator(); worse != nil {
			err, broken = worse, true
		}
	}
	if broken && r.kind == inLines {
		end, r.at = start+len(bytes.TrimRight(r.data[start:], "\r")), len(r.data)
	}
	if !r.valid {
		if reason := chunk.NotUTF8(r.data[start:end]); reason != "" {
			err = errors.New(reason)
		}
	}
	if err == nil {
		return nil, true
	}
	return &fault{start, end, err, broken && r.kind != inLines}, true
}

func (r *records) passSeparator() error {
	switch c := r.peek(); {
	case r.kind == inLines && !r.done() && c != '{':
		return r.expected("the end of the line")
	case r.kind != inArray:
		return nil
	case c != ',' && c != ']':
		return r.expected("a comma or ]")
	default:
		r.at, r.closed = r.at+1, c == ']'
		return nil
	}
}

func (f *fault) problem(c *chunk.Chunk) *chunk.Problem {
	p := &chunk.Problem{File: c.File, Reason: f.err.Error(), Fatal: f.fatal}
	at := f.start
	switch e := f.err.(type) {
	case *syntaxError:
		at = e.at
	case *misfit:
		at, p.Column = e.at, e.path
	}
	p.Line = c.Line(at)
	if _, broken := f.err.(*syntaxError); broken && c.First && !bytes.ContainsAny(c.Data, "{[") {
		p.Remedy, p.Usual = "if it is CSV, use ReadCSV", true
	}
	if !f.fatal {
		p.Text = string(c.Data[f.start:f.end])
	}
	return p
}
