package vfs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zlib"
)

// encodings lists the compressions that a Content-Encoding names, in the order in which to undo them.
func encodings(header string) (names []string) {
	for _, name := range slices.Backward(strings.Split(strings.ToLower(header), ",")) {
		name = strings.TrimPrefix(strings.TrimSpace(name), "x-")
		switch name {
		case "", "identity", "none", "binary", "utf-8", "utf8", "aws-chunked": // stores repeat whatever an uploader put there
		default:
			names = append(names, name)
		}
	}
	return names
}

// A decoder undoes the compressions that a server has applied. Closing it leaves the body open.
type decoder struct {
	io.Reader
	layers []io.Closer
}

func decode(body io.Reader, names []string) (*decoder, error) {
	d := &decoder{Reader: body}
	for _, name := range names {
		var layer io.ReadCloser
		var err error
		switch name {
		case "gzip":
			layer, err = codecOf(".gz").reader(d.Reader)
		case "zstd":
			layer, err = codecOf(".zst").reader(d.Reader)
		case "deflate":
			layer, err = zlib.NewReader(d.Reader)
		case "br":
			layer = io.NopCloser(brotli.NewReader(d.Reader))
		default:
			err = errors.New("only gzip, zstd, deflate and br are supported")
		}
		if err != nil {
			d.Close()
			return nil, fmt.Errorf("the server sends it with the Content-Encoding %q: %v", name, err)
		}
		d.Reader, d.layers = layer, append(d.layers, layer)
	}
	return d, nil
}

func (d *decoder) Close() (err error) {
	for _, layer := range d.layers {
		err = errors.Join(err, layer.Close())
	}
	return err
}

// stillCompressed reports whether a decoded body begins as c's files do. Some servers state the
// compression of a .gz file as its Content-Encoding, and others compress such a file once more.
func (c *codec) stillCompressed(decoded *bufio.Reader) bool {
	start, _ := decoded.Peek(len(c.magic)) // the next read reports a failure
	return bytes.Equal(start, []byte(c.magic))
}
