package text

import (
	"fmt"
	"io"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/format/output"
)

// Output writes each row as a line: its values as they are, with Delimiter between them.
type Output struct{ Delimiter string }

// Name implements [output.Format].
func (Output) Name() string { return "WriteText" }

// Extension implements [output.Format].
func (Output) Extension() string { return ".txt" }

// Begin implements [output.Format].
func (o Output) Begin(w io.Writer, schema column.Schema) (output.Content, error) {
	return &output.Text{To: w, Rows: func(dst []byte, b *column.Batch) (_ []byte, err error) {
		for i := range b.Len {
			for k, v := range b.Cols {
				if k > 0 {
					dst = append(dst, o.Delimiter...)
				}
				if dst, err = json.AppendBare(dst, v, i); err != nil {
					return dst, fmt.Errorf("column %q: %w", schema[k].Name, err)
				}
			}
			dst = append(dst, '\n')
		}
		return dst, nil
	}}, nil
}
