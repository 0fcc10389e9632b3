// Package bridge is the Go side of the Java job that runs a graph of stages on Flink.
//
// The Java sources are under java/, and build.sh turns them into the jar that is embedded
// here. A job's [Jar] is those classes with a [Graph], the worker program and its inputs.
//
// For each subtask of a stage the bridge fills a private folder, and runs
//
//	WORKER worker FOLDER STAGE SUBTASK ATTEMPT SLOTS
//
// The constants below name the folder's files. What comes back to the client is a report
// from each subtask ([Reports]), or the text of an exception ([Explain]).
package bridge

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// EntryClass is the class whose main method submits the job.
const EntryClass = "sluice.Bridge"

// The files of a subtask's folder.
const (
	WorkFile    = "work"    // from the client: what the job is
	FilesFile   = "files"   // from the client: its cached files, if the stage asks for them
	InputFile   = "input"   // from the bridge: blocks, as in package block
	LogFile     = "log"     // the worker's standard output and error
	OutputFile  = "output"  // from the worker: blocks, each after the number of its output
	ReportFile  = "report"  // from a worker that succeeds
	FailureFile = "failure" // from one that fails
)

// The exit statuses of a worker that has failed.
const (
	Failed        = 10
	FailedForGood = 11 // Flink must not run the task again
)

// A Graph is a Flink job.
type Graph struct {
	Name    string  `json:"name"`
	Worker  string  `json:"worker"`  // the hash of the program
	Retries int     `json:"retries"` // how often a subtask may run again after its worker has failed
	Stages  []Stage `json:"stages"`  // each after those that it reads
}

// A Stage is one worker for each subtask.
type Stage struct {
	Name        string  `json:"name"`
	Parallelism int     `json:"parallelism"`
	CachedFiles bool    `json:"cachedFiles"`
	Inputs      []Input `json:"inputs,omitempty"`
	Keeps       []Keep  `json:"keeps,omitempty"`
}

// An Input is an output of an earlier stage, or else a data set of so many parts.
type Input struct {
	Stage     int    `json:"stage"`
	Output    int    `json:"output"`
	Broadcast bool   `json:"broadcast"`
	DataSet   string `json:"dataSet,omitempty"`
	Parts     int    `json:"parts"`
}

// A Keep stores an output as a data set, which stays on the TaskManagers for later jobs.
type Keep struct {
	Output  int    `json:"output"`
	DataSet string `json:"dataSet"`
}

// A Subtask is one worker of a job.
type Subtask struct{ Stage, Index int }

func (s Subtask) String() string { return fmt.Sprintf("%d/%d", s.Stage, s.Index) }

// Reports returns the report of every subtask, out of a finished job's accumulators.
func (g *Graph) Reports(accumulators map[string][]byte) (map[Subtask][]byte, error) {
	reports := map[Subtask][]byte{}
	for number, stage := range g.Stages {
		for index := range stage.Parallelism {
			subtask := Subtask{number, index}
			text, found := javaString(accumulators[subtask.String()])
			report, err := base64.StdEncoding.AppendDecode(nil, text)
			if !found || err != nil {
				return nil, fmt.Errorf("the job has finished, but Flink gave no readable result for subtask %d of %q", index, stage.Name)
			}
			reports[subtask] = report
		}
	}
	return reports, nil
}

// javaString returns the text in a serialised OptionalFailure<String>.
func javaString(serialised []byte) (text []byte, found bool) {
	const short, long = 0x74, 0x7c // TC_STRING and TC_LONGSTRING
	_, value, _ := bytes.Cut(serialised, []byte("Ljava/lang/Throwable;xpp"))
	var size uint64
	switch {
	case len(value) >= 3 && value[0] == short:
		size, value = uint64(binary.BigEndian.Uint16(value[1:])), value[3:]
	case len(value) >= 9 && value[0] == long:
		size, value = binary.BigEndian.Uint64(value[1:]), value[9:]
	default:
		return nil, false
	}
	if size > uint64(len(value)) {
		return nil, false
	}
	return value[:size], true
}

// A Cause is why a job has failed. At most one of its first three fields is set.
type Cause struct {
	Failure     []byte // a worker's FailureFile
	NoWorker    bool   // the jar lacks the worker, and so does a TaskManager
	LostDataSet bool
	Message     string
}

// Explain finds the cause in a Java stack trace.
func Explain(trace string) Cause {
	find := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(trace) }
	decode := func(text string) []byte {
		data, _ := base64.StdEncoding.DecodeString(text) // what it could decode will do
		return data
	}
	if m := find(`sluice-failure:([A-Za-z0-9+/=]+):`); m != nil {
		return Cause{Failure: decode(m[1]), Message: "a worker has failed"}
	}
	if m := find(`sluice-crash:(-?\d+):([A-Za-z0-9+/=]*):`); m != nil {
		return Cause{Message: describeCrash(m[1], string(decode(m[2])))}
	}
	if m := find(`sluice-cannot-start:(.*)`); m != nil {
		return Cause{Message: "a TaskManager cannot start the worker: " + m[1] + "\n  " + otherPlatform}
	}
	cause := Cause{
		NoWorker:    strings.Contains(trace, "sluice-no-worker:"),
		LostDataSet: strings.Contains(trace, "DatasetCorruptedException") || strings.Contains(trace, "DataSetCorruptedException"),
	}
	// The outermost exception says that the job has failed, and the innermost why.
	cause.Message, _, _ = strings.Cut(trace, "\n")
	if causes := regexp.MustCompile(`(?m)^Caused by: (.*)`).FindAllStringSubmatch(trace, -1); causes != nil {
		cause.Message = causes[len(causes)-1][1]
	}
	if strings.Contains(trace, "NoRestartBackoffTimeStrategy") {
		cause.Message += "\n  to go on after the loss of a TaskManager, call SetRestartStrategy"
	}
	return cause
}

const otherPlatform = "if the cluster is of another platform, set sluice.flink.worker to a build of this version for it"

func describeCrash(status, log string) string {
	const mostLines, killed, cannotRun = 20, 128 + 9, 126
	lines := strings.Split(strings.TrimSpace(log), "\n")
	message := "a worker ended with status " + status
	switch n, _ := strconv.Atoi(status); {
	case n == killed:
		message = "a worker was killed: if its machine ran out of memory, lower sluice.memory-limit"
	case n == cannotRun || n == cannotRun+1 || strings.Contains(log, "GLIBC_") || strings.Contains(log, "Syntax error"):
		message = "a TaskManager cannot run the worker: " + otherPlatform
	}
	return strings.TrimSpace(strings.Join(append([]string{message}, lines[:min(len(lines), mostLines)]...), "\n  "))
}
