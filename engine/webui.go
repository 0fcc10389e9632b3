package engine

import (
	"fmt"
	"sync"

	"github.com/sluice/sluice/engine/internal/webui"
)

// webUIs holds the running servers by port. They show all the process's jobs, and last as long as it does.
var webUIs struct {
	sync.Mutex
	byPort map[int]*webui.Server
}

// startWebUI serves the web UI on a loopback port, unless it is served there already.
func startWebUI(port int) (url string, err error) {
	webUIs.Lock()
	defer webUIs.Unlock()
	server := webUIs.byPort[port]
	if server == nil {
		if server, err = webui.Start(port, webUIJobs); err != nil {
			return "", fmt.Errorf("web UI: %w; choose another port with rest.port or --web-ui=PORT", err)
		}
		if webUIs.byPort == nil {
			webUIs.byPort = map[int]*webui.Server{}
		}
		webUIs.byPort[port], webUIs.byPort[server.Port()] = server, server
	}
	return server.URL(), nil
}

func webUIJobs() []webui.Job {
	var jobs []webui.Job
	for _, j := range Jobs() {
		job := webui.Job{ID: j.ID, Name: j.Name, State: j.State, Failure: j.Failure, Attempt: j.Attempt, Started: j.Started, Elapsed: j.Elapsed}
		for _, o := range j.Operators {
			job.Operators = append(job.Operators, webui.Operator{ID: o.ID, Name: o.Name, Detail: o.Detail, Inputs: o.Inputs, Rows: o.Rows, Calls: o.Calls, Time: o.Time})
		}
		jobs = append(jobs, job)
	}
	return jobs
}
