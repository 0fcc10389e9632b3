package job

import (
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/task"
)

// A Subtask is one of the parallel instances of a stage, in a job that runs on a cluster.
type Subtask struct {
	Index, Count int
	Attempt      int
	Places       map[*plan.Node]Place

	// Accumulators are the subtask's own, once it has succeeded.
	Accumulators map[string]*task.Accumulator
}

// A Place is what one node must know of the rest of such a job.
type Place struct {
	Superstep        int
	RowsBefore, Rows int64 // of its input: in the subtasks before this one, and in all
}

// Place returns the place of a node, which is zero if the job is not on a cluster.
func (s *Subtask) Place(node *plan.Node) Place {
	if s == nil {
		return Place{}
	}
	return s.Places[node]
}
