package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/interp"
)

// sessionFlags are the flags that every call takes.
type sessionFlags struct {
	format, native, remote string
	parallelism, memory    string
	webUI                  string
	settings               engine.Configuration
}

const (
	memoryKey = "sluice.memory-limit"
	portKey   = "rest.port"
)

// anyPort is the value of --web-ui when it has none. The help shows it as --web-ui[=PORT].
const anyPort = "PORT"

func (f *sessionFlags) addTo(cmd *cobra.Command) {
	f.format, f.native, f.settings = "table", "auto", engine.Configuration{}
	set := cmd.PersistentFlags()
	add := func(name string, target *string, usage string, check func(string) error, completions ...string) {
		set.Var(checked{target, check}, name, usage)
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(completions, cobra.ShellCompDirectiveNoFileComp)))
	}
	formats, tiers := []string{"table", "csv", "jsonl", "markdown"}, []string{"auto", "always", "off"}
	add("format", &f.format, "how Print writes, as a `FORMAT`: table, csv, jsonl or markdown", oneOf(formats), formats...)
	add("native", &f.native, "`WHEN` to compile row functions: auto, always or off", oneOf(tiers), tiers...)
	add("parallelism", &f.parallelism, "run jobs on `N` workers (default: one for each core)", checkParallelism)
	add("memory-limit", &f.memory, "spill to disk past this `SIZE`, such as 512MB", checkMemory)
	add("remote", &f.remote, "run jobs on the Flink cluster at `HOST:PORT`", checkAddress)
	add("web-ui", &f.webUI, "``serve a page about the jobs on loopback, at PORT or any free one", checkWebPort)
	set.Lookup("web-ui").NoOptDefVal = anyPort
	set.FuncP("define", "D", "set a configuration `key=value`; may be repeated", func(setting string) error {
		key, value, ok := strings.Cut(setting, "=")
		if !ok || key == "" {
			return errors.New("want key=value")
		}
		f.settings[key] = value
		return nil
	})
}

// options gathers the flags. One that has a name of its own wins over -D.
func (f *sessionFlags) options() (interp.Options, error) {
	for key, value := range map[string]string{"parallelism.default": f.parallelism, memoryKey: f.memory} {
		if value != "" {
			f.settings[key] = value
		}
	}
	switch f.webUI {
	case "":
	case anyPort:
		f.settings[portKey] = cmp.Or(f.settings[portKey], "0")
	default:
		f.settings[portKey] = f.webUI
	}
	if err := checkSettings(f.settings); err != nil {
		return interp.Options{}, fmt.Errorf("-D: %w", err)
	}
	return interp.Options{Native: f.native, Config: f.settings, Remote: f.remote, WebUI: f.webUI != ""}, nil
}

// open starts a session that writes to standard output and standard error.
func (f *sessionFlags) open(typedAhead func([]byte) int) (*interp.Session, error) {
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	options.TypedAhead = typedAhead
	display.Use(&display.Terminal{Format: f.format})
	session, err := interp.New(options)
	return session, failed(err)
}

// checked is a flag's value that is refused as it is parsed, so the message names the flag.
type checked struct {
	target *string
	check  func(string) error
}

func (c checked) String() string { return *c.target }
func (c checked) Type() string   { return "value" }

func (c checked) Set(value string) error {
	*c.target = value
	return c.check(value)
}

func oneOf(choices []string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		return nil
	}
}

func checkSettings(settings engine.Configuration) error {
	return engine.NewLocalEnvironment(settings).Err()
}

func checkMemory(size string) error { return checkSettings(engine.Configuration{memoryKey: size}) }

func checkParallelism(value string) error {
	if n, err := strconv.Atoi(value); err != nil || n < 1 {
		return errors.New("want a whole number, at least 1")
	}
	return nil
}

func checkPort(value string) error {
	if _, err := strconv.ParseUint(value, 10, 16); err != nil {
		return errors.New("want a port number, at most 65535")
	}
	return nil
}

func checkWebPort(value string) error {
	if value == anyPort {
		return nil
	}
	return checkPort(value)
}

func checkAddress(value string) error {
	if engine.NewRemoteEnvironment(value, 0).Err() != nil {
		return errors.New("want HOST:PORT, such as localhost:8081, or a URL, such as https://gateway/flink")
	}
	return nil
}
