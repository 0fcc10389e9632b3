package block

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// receive returns the payloads that subtask 1 finds among blocks of two senders, in a file that lacks its last bytes.
func receive(t *testing.T, headers []Header, lacking int) (got []byte, err error) {
	var data bytes.Buffer
	for _, h := range headers {
		if err := Write(&data, h, []byte{byte(10*h.Sender + h.Number)}); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, data.Bytes()[:data.Len()-lacking], 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	in, err := NewInbox(file, 1)
	if err != nil {
		return nil, err
	}
	blocks, _, err := in.Channel(7, 2)
	for _, b := range blocks {
		payload, _ := b.Payload()
		got = append(got, payload...)
	}
	return got, err
}

func TestInboxNoticesEveryLostOrDoubledBlock(t *testing.T) {
	all := []Header{{1, 7, 1, 1, true}, {1, 7, 0, 1, false}, {1, 7, 1, 0, false}, {Everyone, 7, 0, 0, false}, {1, 7, 0, 2, true}}
	if got, err := receive(t, all, 0); err != nil || !bytes.Equal(got, []byte{0, 1, 10}) {
		t.Fatalf("got %v, %v", got, err)
	}
	for i, h := range all {
		astray := slices.Clone(all)
		astray[i].Target = 0
		for what, headers := range map[string][]Header{"lost": slices.Delete(slices.Clone(all), i, i+1), "doubled": append(slices.Clone(all), h), "astray": astray} {
			if _, err := receive(t, headers, 0); err == nil {
				t.Errorf("no error with %+v %s", h, what)
			}
		}
	}
	if _, err := receive(t, all, 1); err == nil {
		t.Error("no error for a file that is cut short")
	}
}
