// Package capture diverts the process's standard output and error. It works on
// the file descriptors, so it also gets what child processes and the runtime's
// println write.
package capture

import (
	"bytes"
	"crypto/rand"
	"os"
	"sync"
	"unicode/utf8"
)

// A Stream is one diverted descriptor.
type Stream struct {
	// Original writes to where the descriptor led before.
	Original *os.File

	restore func()
	pipe    *os.File // our own handle on the write end: user code may close its one
	marker  []byte
	reached chan struct{} // a value for each marker read; closed when reading ends
	syncing sync.Mutex
}

// Start diverts *file, which is os.Stdout or os.Stderr, and calls deliver with
// the text as it is written. No character is split between two calls.
func Start(file **os.File, deliver func(text string)) (*Stream, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	enlarge(w)
	// No UTF-8 text holds the byte 0xff, so text is never held back as a marker's start.
	s := &Stream{pipe: w, marker: []byte("\xff" + rand.Text()), reached: make(chan struct{}, 1)}
	if s.Original, s.restore, err = divert(file, w); err != nil {
		r.Close()
		w.Close()
		return nil, err
	}
	go s.read(r, deliver)
	return s, nil
}

// Sync returns once everything written before the call has been delivered. It
// sends a marker down the pipe and waits for it to come out.
func (s *Stream) Sync() {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if _, err := s.pipe.Write(s.marker); err == nil {
		<-s.reached
	}
}

// Stop undoes the diversion.
func (s *Stream) Stop() {
	s.restore()
	s.Sync()
	s.pipe.Close()
}

func (s *Stream) read(r *os.File, deliver func(string)) {
	defer r.Close()
	defer close(s.reached)
	emit := func(text []byte) {
		if len(text) > 0 {
			deliver(string(text))
		}
	}
	buffer := make([]byte, 64<<10)
	held := 0
	for {
		n, err := r.Read(buffer[held:])
		if err != nil {
			return
		}
		data := buffer[:held+n]
		for {
			before, after, found := bytes.Cut(data, s.marker)
			if !found {
				break
			}
			emit(before)
			s.reached <- struct{}{}
			data = after
		}
		whole := len(data) - s.unfinished(data)
		emit(data[:whole])
		held = copy(buffer, data[whole:])
	}
}

// unfinished counts the bytes at the end of data that begin a marker or a character.
func (s *Stream) unfinished(data []byte) int {
	if i := bytes.LastIndexByte(data, s.marker[0]); i >= 0 && bytes.HasPrefix(s.marker, data[i:]) {
		return len(data) - i
	}
	for n := 1; n < utf8.UTFMax && n <= len(data); n++ {
		if tail := data[len(data)-n:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			return n
		}
	}
	return 0
}
