package ship

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/sluice/sluice/engine/internal/plan"
)

// An op that is added to package plan must be listed here too.
func TestEveryOpTravels(t *testing.T) {
	known := []string{"Read", "Cache", "Grouped"} // packed in their own ways, or never run
	for _, op := range ops() {
		known = append(known, reflect.TypeOf(op).Name())
		data, err := Marshal(node{Op: editValues(op, func(any) any { return nil })})
		var back node
		if err == nil {
			err = Unmarshal(data, &back)
		}
		if err != nil || reflect.TypeOf(back.Op) != reflect.TypeOf(op) {
			t.Errorf("%T came back as %T: %v", op, back.Op, err)
		}
	}
	files, _ := filepath.Glob("../../plan/*.go")
	found := 0
	for _, file := range files {
		code, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range regexp.MustCompile(`func \((?:\w+ )?(\w+)\) derive\(`).FindAllSubmatch(code, -1) {
			if found++; !slices.Contains(known, string(m[1])) {
				t.Errorf("plan.%s is not among the ops", m[1])
			}
		}
	}
	if found != len(known) {
		t.Errorf("package plan has %d ops, and %d are listed", found, len(known))
	}
}

func TestEditingValuesLeavesTheOpAlone(t *testing.T) {
	op := plan.Spread{Labels: []any{"a", nil}}
	edited := editValues(op, func(any) any { return 1 })
	if !reflect.DeepEqual(edited, plan.Spread{Labels: []any{1, 1}}) || op.Labels[0] != "a" {
		t.Errorf("got %v from %v", edited, op)
	}
}
