package table

import (
	"strings"
	"testing"
)

func TestStreamDrawsAsTextDoes(t *testing.T) {
	for _, rows := range []int{1, measuredRows, measuredRows + 5} {
		whole := Table{Columns: []Column{{"N", "int64"}, {"Name", "string"}}, Total: int64(rows)}
		var got strings.Builder
		stream := NewStream(&got, func() []Column { return whole.Columns })
		for n := range rows {
			row := []any{n, []any{"東\t", nil, ""}[n%3]}
			whole.Rows = append(whole.Rows, row)
			if err := stream.Add(row); err != nil {
				t.Fatal(err)
			}
		}
		if err := stream.Close(); err != nil {
			t.Fatal(err)
		}
		if want, err := whole.Text(0); err != nil || got.String() != want {
			t.Errorf("%d rows: got\n%s\nwant\n%s%v", rows, &got, want, err)
		}
	}
}
