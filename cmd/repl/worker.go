package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/interp"
)

// workerCommand is what a Flink TaskManager runs for each subtask of a remote job.
func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "worker",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			return exitStatus(engine.RunWorker(args, interp.StartWorker))
		},
	}
}
