package csv

import "bytes"

func (s *scanner) newCut() func([]byte) int { return (&splitter{scanner: s}).cut }

// cut returns the length of the whole records that data starts with. It holds back
// empty rows at their end, so that those at the end of the file all come in its last chunk.
func (s *splitter) cut(data []byte) int {
	if len(s.lineEnd) > 0 {
		return s.cutSlowly(data)
	}
	data = bytes.TrimSuffix(data, []byte("\r")) // a line feed may follow
	data = data[:bytes.LastIndexAny(data, "\r\n")+1]
	if s.quote == 0 || bytes.IndexByte(data, s.quote) < 0 {
		return s.withoutEmptyRows(data)
	}
	if s.indexable(data) {
		x := &s.cutIndex
		s.index(x, data)
		for k := len(x.At) - 1; k > 0 && !x.Misplaced; k-- {
			if data[x.At[k]] == '\n' {
				return s.withoutEmptyRows(data[:x.At[k]+1])
			}
		}
	}
	return s.withoutEmptyRows(data[:s.cutSlowly(data)])
}

func (s *splitter) cutSlowly(data []byte) (end int) {
	var at []uint32
	for end < len(data) {
		var r record
		// A delimiter or line end of several bytes may be cut short at the end of data, and read as another.
		r, at = s.scan(data, end, at[:0])
		if r.next == r.end || len(s.lineEnd) > 0 && r.next+len(s.delimiter) > len(data) {
			break
		}
		end = r.next
	}
	return end
}

// withoutEmptyRows returns the length of whole records without the empty rows at their end.
func (s *splitter) withoutEmptyRows(data []byte) int {
	if len(s.lineEnd) > 0 {
		return len(data)
	}
	content := len(bytes.TrimRight(data, " \t\r\n\x1a"+string(s.delimiter)))
	end := bytes.IndexAny(data[content:], "\r\n")
	switch {
	case content == 0:
		return 0
	case end < 0:
		return len(data)
	}
	return content + end + s.lineEndAt(data, content+end)
}

// sync returns where a record starts in data, which may itself start within quotes. It is the
// end of a few in a row that are well formed and not empty, or failing that of any one.
func (s *splitter) sync(data []byte) (fallback int) {
	const enough = 8
	var at []uint32
	good := 0
	for i := bytes.IndexByte(data, '\n') + 1; 0 < i && i < len(data); {
		var r record
		r, at = s.scan(data, i, at[:0])
		if r.stray > 0 || r.unclosed > 0 {
			if line := bytes.IndexByte(data[i:], '\n'); line >= 0 {
				i, good, fallback = i+line+1, 0, 0
				continue
			}
		}
		if data[r.next-1] != '\n' && r.next == len(data) {
			break
		}
		i, good = r.next, good+1
		if data[r.next-1] != '\n' || r.comment || s.withoutEmptyRows(data[r.start:r.next]) == 0 {
			good--
			continue
		}
		fallback = r.next
		if r.fields != s.width {
			good = 0
		}
		if good == enough {
			break
		}
	}
	return fallback
}
