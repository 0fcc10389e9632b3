package interp

import (
	"fmt"
	"net"
	"strconv"

	"github.com/sluice/sluice/engine"
)

// newEnvironment makes the env that options ask for.
func newEnvironment(options Options) (*engine.Environment, error) {
	engine.ResetContextEnvironment()
	var env *engine.Environment
	switch {
	case options.Remote != "":
		host, port, err := net.SplitHostPort(options.Remote)
		number, notNumber := strconv.Atoi(port)
		if err != nil || notNumber != nil {
			return nil, fmt.Errorf("the cluster's address %q is not HOST:PORT", options.Remote)
		}
		env = engine.NewRemoteEnvironment(host, number, options.Config)
	case options.WebUI:
		env = engine.NewLocalEnvironmentWithWebUI(options.Config)
	default:
		env = engine.NewLocalEnvironment(options.Config)
	}
	return env, env.Err()
}
