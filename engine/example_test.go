package engine_test

import (
	"log"
	"strings"

	"github.com/sluice/sluice/engine"
)

func Example_wordCount() {
	env := engine.NewLocalEnvironment()
	err := env.FromElements("to be or not to be", "that is the question").
		FlatMap(strings.Fields).
		GroupBy("Value").Count().
		OrderBy("Count desc", "Value").First(3).
		Print()
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// Value,Count
	// be,2
	// to,2
	// is,1
}
