package interp

import (
	"errors"

	"github.com/sluice/sluice/engine"
)

// newEnvironment makes the env that options ask for.
func newEnvironment(options Options) (*engine.Environment, error) {
	engine.ResetContextEnvironment()
	var env *engine.Environment
	switch {
	case options.Remote != "":
		return nil, errors.New("this build cannot run jobs on a cluster")
	case options.WebUI:
		env = engine.NewLocalEnvironmentWithWebUI(options.Config)
	default:
		env = engine.NewLocalEnvironment(options.Config)
	}
	return env, env.Err()
}
