package scalar

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNumbersThatArePassedOverTeachNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := strings.Fields("0 -0 7 -12 345 1204 99999 9007199254740993 0.0 0.5 5. 12.25 -3.75 1.204 1234.567 0.00001 123456789.123456789 1,5 1,204 007 1e3 5% $4 (3)")
	passedOver := 0
	for range 2000 {
		var quick, slow Style
		usual := values[random.IntN(len(values))]
		for i := range hintedRows + 6 {
			text := []byte(usual)
			if i >= hintedRows {
				text = []byte(values[random.IntN(len(values))])
			}
			if quick.hasSeenLike(text) {
				passedOver++
			}
			quick.add(text)
			slow.learn(text)
			if quick != slow {
				t.Fatalf("%s among %s: got %+v, want %+v", text, usual, quick, slow)
			}
		}
	}
	if passedOver == 0 {
		t.Error("no number was passed over")
	}
}
