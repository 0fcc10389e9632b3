package engine

import (
	"errors"
	"io"
	"reflect"

	"github.com/sluice/sluice/engine/agg"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/source"
)

// This file is an outline of the API. It is replaced as the engine lands.

type Configuration map[string]string
type Environment struct{}
type DataSet struct{}
type Grouping struct{}
type OutputFormat interface{}
type fileOutput struct{ sink sink.Sink }
type Column struct {
	Name, Type string
	Go         reflect.Type
	Nullable   bool
	Note       string
}
type Rows struct {
	Columns []Column
	Values  [][]any
	More    bool
	Total   int64
}

var errOutline = errors.New("the engine has not landed yet")

func Jobs() []JobStatus                                          { return nil }
func GetEnvironment() *Environment                               { return nil }
func SetContextEnvironment(*Environment)                         {}
func ResetContextEnvironment()                                   {}
func NewLocalEnvironment(...Configuration) *Environment          { return nil }
func NewLocalEnvironmentWithWebUI(...Configuration) *Environment { return nil }
func (*Environment) Err() error                                  { return nil }
func (*Environment) PendingSinks() int                           { return 0 }
func (*Environment) FromElements(...any) *DataSet                { return nil }
func (*Environment) FromCollection(any) *DataSet                 { return nil }
func (*Environment) GenerateSequence(from, to int64) *DataSet    { return nil }
func (*Environment) fromSource(source.Source, error) *DataSet    { return nil }
func (*DataSet) write(sink.Sink) error                           { return errOutline }
func (*DataSet) Err() error                                      { return errOutline }
func (*DataSet) Schema() []Column                                { return nil }
func (*DataSet) SourceNotes() []string                           { return nil }
func (*DataSet) Explain() string                                 { return "" }
func (*DataSet) Preview(int) (*Rows, error)                      { return nil, errOutline }
func (*DataSet) Head(int) (*Rows, error)                         { return nil, errOutline }
func (*DataSet) Scan(func([]any) error) error                    { return errOutline }
func (*DataSet) Encode(io.Writer, string) error                  { return errOutline }
func (*DataSet) Print() error                                    { return errOutline }
func (*DataSet) Count() (int64, error)                           { return 0, errOutline }
func (*DataSet) Collect() ([]any, error)                         { return nil, errOutline }
func (*DataSet) CollectInto(any) error                           { return errOutline }
func (d *DataSet) Map(any, ...any) *DataSet                      { return d }
func (d *DataSet) Filter(any, ...any) *DataSet                   { return d }
func (d *DataSet) As(any) *DataSet                               { return d }
func (d *DataSet) Select(...string) *DataSet                     { return d }
func (d *DataSet) DropNull(...string) *DataSet                   { return d }
func (d *DataSet) OrderBy(...string) *DataSet                    { return d }
func (d *DataSet) First(int) *DataSet                            { return d }
func (d *DataSet) Rejects() *DataSet                             { return d }
func (d *DataSet) Agg(...agg.Aggregate) *DataSet                 { return d }
func (*DataSet) GroupBy(...any) *Grouping                        { return nil }
func (*Grouping) Agg(...agg.Aggregate) *DataSet                  { return nil }
