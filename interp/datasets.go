package interp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/interp/internal/check"
)

// dataSet evaluates a command's argument.
func (s *Session) dataSet(in input) (*engine.DataSet, error) {
	value, err := s.evaluate(in)
	if err != nil {
		return nil, err
	}
	ds, ok := value.(*engine.DataSet)
	if !ok || ds == nil {
		return nil, fmt.Errorf("%s is not a DataSet (it is %T)%s", in.text, value, check.Unfinished(fmt.Sprintf("%T", value)))
	}
	return ds, ds.Err()
}

func (s *Session) schema(in input) error {
	ds, err := s.dataSet(in)
	if err != nil {
		return err
	}
	header := []string{"Column", "Type"}
	noted := slices.ContainsFunc(ds.Schema(), func(c engine.Column) bool { return c.Note != "" })
	if noted {
		header = append(header, "Note")
	}
	var rows [][]string
	for _, c := range ds.Schema() {
		rows = append(rows, []string{c.Name, c.Type, c.Note}[:len(header)])
	}
	if err := display.Table(header, rows); err != nil {
		return err
	}
	for _, note := range ds.SourceNotes() {
		fmt.Println(note)
	}
	return nil
}

func (s *Session) explain(in input) error {
	ds, err := s.dataSet(in)
	if err != nil {
		return err
	}
	_, err = fmt.Println(strings.TrimRight(ds.Explain(), "\n"))
	return err
}

// mostJobs is how many jobs %jobs lists.
const mostJobs = 10

func (s *Session) jobs(input) error {
	jobs := engine.Jobs()
	if len(jobs) == 0 {
		display.Notice("no job has run yet")
		return nil
	}
	var rows [][]string
	var failures string
	for _, job := range jobs[max(0, len(jobs)-mostJobs):] {
		rows = append(rows, []string{job.Name, job.State, "", brief(job.Elapsed)})
		if failure, _, _ := strings.Cut(job.Failure, "\n"); failure != "" {
			failures += job.Name + " failed: " + failure + "\n"
		}
		for _, op := range job.Operators {
			given := strconv.FormatInt(op.Rows, 10)
			if op.Rows == 0 && op.Calls > 0 {
				given = fmt.Sprintf("0, of %d call(s)", op.Calls)
			}
			rows = append(rows, []string{"· " + op.Name, "", given, brief(op.Time)})
		}
	}
	if err := display.Table([]string{"Job and operators", "State", "Rows", "Time"}, rows); err != nil {
		return err
	}
	_, err := fmt.Print(failures)
	return err
}
