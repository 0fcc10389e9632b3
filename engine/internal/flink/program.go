package flink

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/engine/internal/flink/bridge"
	"github.com/sluice/sluice/engine/internal/flink/rest"
)

// A program is a worker, and the folders of the TaskManagers that are known to have it.
type program struct {
	*bridge.Program
	mu      sync.Mutex
	folders []string
}

var programs sync.Map // by path, each a func() (*program, error)

func (e *execution) program() (*program, error) {
	path := e.options.Worker
	if path == "" && e.options.Compiled {
		return nil, errors.New("a compiled program cannot serve as the cluster's worker: run it with `sluice run`, or, if it passes no functions " +
			"and no types of its own, set sluice.flink.worker to the path of the sluice command")
	}
	open, _ := programs.LoadOrStore(path, sync.OnceValues(func() (*program, error) {
		file := path
		if file == "" {
			file = ownExecutable()
		}
		opened, err := bridge.ReadProgram(file)
		return &program{Program: opened}, err
	}))
	p, err := open.(func() (*program, error))()
	if err != nil {
		programs.Delete(path)
		return nil, fmt.Errorf("the worker program: %w", err)
	}
	return p, nil
}

// ownExecutable prefers Linux's link to the running program, which holds even after an upgrade has replaced the file.
func ownExecutable() string {
	const link = "/proc/self/exe"
	if _, err := os.Stat(link); err == nil {
		return link
	}
	path, _ := os.Executable() // opening "" fails
	return path
}

func (p *program) foundIn(folders []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.folders = slices.Compact(slices.Sorted(slices.Values(append(p.folders, folders...))))
}

// everywhere reports whether a job can leave the program out. A TaskManager's folder is named after its id.
func (p *program) everywhere(ctx context.Context, client *rest.Client) bool {
	p.mu.Lock()
	folders := p.folders
	p.mu.Unlock()
	if len(folders) == 0 {
		return false
	}
	ids, err := client.TaskManagers(ctx)
	return err == nil && len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool {
		return !slices.ContainsFunc(folders, func(folder string) bool { return strings.Contains(folder, "/tm_"+id+"/") })
	})
}
