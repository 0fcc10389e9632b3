// Package engine runs batch dataflow jobs, in the manner of Apache Flink's DataSet API.
//
// An [Environment] makes a [DataSet] from a file or from values. The DataSet's methods
// make further ones, and only build a plan. An action such as [DataSet.Print] or
// [DataSet.Collect] runs it, in parallel, on batches of typed columns.
//
//	env := engine.NewLocalEnvironment()
//	err := env.ReadText("words.txt").FlatMap(strings.Fields).GroupBy("Value").Count().Print()
//
// Each call is checked as it is made. A mistake never panics: it stays with the DataSet
// and those made from it, and [DataSet.Err] and every action return it.
//
// # Functions
//
// A function's struct parameter takes columns by name, and may list only those it needs.
// It may take a [RuntimeContext] first and return an error last. DataSets passed after it
// arrive as trailing slices, and column names passed after it are its arguments.
//
// In a compiled program, functions are called from several goroutines at once. One that
// writes to shared variables needs a lock, or [NewCollectionEnvironment].
//
// # Layout
//
// This package is the public face. Below it, internal/build binds each call into the operators
// of internal/plan, internal/rules and internal/physical rewrite those, and internal/exec or
// internal/flink runs them. docs/architecture.md has the whole map.
package engine
