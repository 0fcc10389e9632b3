package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// An Overview describes a cluster.
type Overview struct {
	Version   string `json:"flink-version"`
	Slots     int    `json:"slots-total"`
	FreeSlots int    `json:"slots-available"`
}

// Overview describes the cluster, and fails if it is none that can run the bridge.
func (c *Client) Overview(ctx context.Context) (o Overview, err error) {
	if err := c.get(ctx, "/overview", &o); err != nil {
		return o, err
	}
	if o.Version == "" {
		return o, &RefusalError{Cluster: c.URL.Host, Status: http.StatusOK}
	}
	if minor, old := strings.CutPrefix(o.Version, "1."); old {
		if n, err := strconv.Atoi(strings.Split(minor, ".")[0]); err == nil && n < 20 {
			return o, fmt.Errorf("the cluster at %s runs Flink %s, and Sluice needs 1.20 or 2.x", c.URL.Host, o.Version)
		}
	}
	return o, nil
}

// TaskManagers returns their ids.
func (c *Client) TaskManagers(ctx context.Context) ([]string, error) {
	var answer struct{ TaskManagers []struct{ ID string } }
	err := c.get(ctx, "/taskmanagers", &answer)
	var ids []string
	for _, tm := range answer.TaskManagers {
		ids = append(ids, tm.ID)
	}
	return ids, err
}

// Upload stores the jar that write produces, and returns its id.
func (c *Client) Upload(ctx context.Context, write func(io.Writer) error) (jar string, err error) {
	err = repeat(ctx, func() error {
		jar, err = c.uploadOnce(ctx, write)
		return err
	})
	return jar, err
}

func (c *Client) uploadOnce(ctx context.Context, write func(io.Writer) error) (jar string, err error) {
	body, pipe := io.Pipe()
	written := make(chan struct{})
	defer func() {
		_ = body.Close()
		<-written
	}()
	form := multipart.NewWriter(pipe)
	go func() {
		defer close(written)
		part, err := form.CreateFormFile("jarfile", "sluice.jar")
		if err == nil {
			err = errors.Join(write(part), form.Close())
		}
		pipe.CloseWithError(err)
	}()
	var answer struct{ Filename string }
	err = c.do(ctx, request{http.MethodPost, "/jars/upload", form.FormDataContentType(), body, transferTimeout}, &answer)
	if broken, ok := errors.AsType[*connectionError](err); ok {
		// A proxy that refuses a large body may hang up before its answer can be read.
		return "", fmt.Errorf("%w, and that no proxy before it limits the size of a request", broken)
	}
	if notFound(err) {
		return "", fmt.Errorf("the cluster at %s takes no jars: it must be a session cluster with web.submit.enable", c.URL.Host)
	}
	return answer.Filename[strings.LastIndexAny(answer.Filename, `/\`)+1:], err
}

// Run has a jar's class submit its job, under an id of 32 hexadecimal digits.
// After an error the job may exist all the same.
func (c *Client) Run(ctx context.Context, jar, class, job string, config map[string]string) error {
	return c.post(ctx, "/jars/"+url.PathEscape(jar)+"/run", map[string]any{"entryClass": class, "jobId": job, "flinkConfiguration": config}, nil)
}

// DeleteJar removes a jar, which a job needs no longer once Run has returned.
func (c *Client) DeleteJar(ctx context.Context, jar string) error {
	return c.call(ctx, http.MethodDelete, "/jars/"+url.PathEscape(jar), callTimeout, nil)
}

// DeleteDataSet starts to remove what a job has kept.
func (c *Client) DeleteDataSet(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodDelete, "/datasets/"+id, callTimeout, nil)
}

// Cancel starts to stop a job.
func (c *Client) Cancel(ctx context.Context, job string) error {
	return c.call(ctx, http.MethodPatch, "/jobs/"+job+"?mode=cancel", callTimeout, nil)
}

// The states of a job that callers tell apart.
const (
	Restarting = "RESTARTING"
	Finished   = "FINISHED"
	Failed     = "FAILED"
	Canceled   = "CANCELED"
)

// State returns the state of a job as it is now.
func (c *Client) State(ctx context.Context, job string) (string, error) {
	var answer struct{ Status string }
	err := c.get(ctx, "/jobs/"+job+"/status", &answer)
	return answer.Status, err
}

// Failures returns the stack traces of the failures that a job has had so far, latest first.
func (c *Client) Failures(ctx context.Context, job string) (traces []string, err error) {
	var answer struct {
		ExceptionHistory struct{ Entries []struct{ Stacktrace string } }
	}
	err = c.get(ctx, "/jobs/"+job+"/exceptions", &answer)
	for _, entry := range answer.ExceptionHistory.Entries {
		traces = append(traces, entry.Stacktrace)
	}
	return traces, err
}

// Tasks counts a job's tasks by what they do.
type Tasks struct{ Waiting, Running, Finished int }

// Tasks counts the tasks of a job, as of a few seconds ago.
func (c *Client) Tasks(ctx context.Context, job string) (tasks Tasks, err error) {
	var answer struct {
		Vertices []struct{ Tasks map[string]int }
	}
	err = c.get(ctx, "/jobs/"+job, &answer)
	for _, v := range answer.Vertices {
		tasks.Waiting += v.Tasks["SCHEDULED"]
		tasks.Running += v.Tasks["DEPLOYING"] + v.Tasks["INITIALIZING"] + v.Tasks["RUNNING"]
		tasks.Finished += v.Tasks[Finished]
	}
	return tasks, err
}

// A Result is the outcome of a job that has ended.
type Result struct {
	Accumulators map[string][]byte `json:"accumulator-results"` // serialised by Java
	Failure      struct {
		Trace string `json:"stack-trace"`
	} `json:"failure-cause"`
}

// Result returns the outcome of a job, or nil while Flink has none yet. The accumulators
// are taken from here, since /jobs/ID/accumulators may serve those of a moment before the end.
func (c *Client) Result(ctx context.Context, job string) (*Result, error) {
	var answer struct {
		Result *Result `json:"job-execution-result"`
	}
	err := c.call(ctx, http.MethodGet, "/jobs/"+job+"/execution-result", transferTimeout, &answer)
	return answer.Result, err
}
