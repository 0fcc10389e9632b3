package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/kernel"
)

const about = `Sluice is a Go prompt and Jupyter kernel for exploring data in batch.

Without a command it opens the prompt, or reads piped input as if it were typed.
Results go to standard output and everything else to standard error. The exit
status is 0, 1 for a failed cell, 2 for a wrong call, and 130 after an interrupt.`

const examples = `  sluice
  sluice -e 'env.ReadCSV("trips.csv").GroupBy("city").Count()'
  cat trips.csv | sluice --format jsonl -e 'env.ReadCSV("-").First(3)'
  sluice sql "select city, count(*) from 'trips.csv' group by all"
  sluice run report.sluice 2025-03`

func newCommand() *cobra.Command {
	cobra.MousetrapHelpText = "" // a double click on Windows opens the prompt
	var (
		flags sessionFlags
		code  []string
	)
	root := &cobra.Command{
		Use:                        "sluice",
		Long:                       about,
		Example:                    examples,
		Version:                    describeVersion(),
		Args:                       cobra.ArbitraryArgs,
		ValidArgsFunction:          cobra.NoFileCompletions,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(code) > 1:
				return errors.New("-e is given more than once; separate statements with ; or a new line")
			case len(code) == 1 && len(args) > 0:
				return fmt.Errorf("unexpected argument %q after -e CODE; put the code in quotes and the flags first", args[0])
			case len(code) == 1:
				return evaluate(&flags, code[0])
			case len(args) > 0 && hasShebang(args[0]):
				return runScript(&flags, args)
			case len(args) > 0:
				return unknownCommand(cmd, args[0])
			case atTerminal():
				return prompt(&flags)
			}
			return readPiped(&flags)
		},
	}
	root.SetVersionTemplate("sluice {{.Version}}\n")
	root.Flags().SetInterspersed(false)
	root.Flags().Bool("version", false, "print the version and commit")
	root.Flags().StringArrayVarP(&code, "eval", "e", nil, "run `CODE` as one cell and show its final expression")
	flags.addTo(root)
	root.AddCommand(runCommand(&flags), sqlCommand(&flags), kernelCommand(&flags), workerCommand())
	return root
}

func runCommand(flags *sessionFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] FILE [ARG...]",
		Short: "Run a script or a whole Go program",
		Long: `Run a script: session code, in which "// %%" starts a new cell, or a whole
"package main" program. It stops at the first error, and shows a final expression
only after "// %% show".
Everything after FILE goes to the script, as os.Args[1:].`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("run needs the FILE to run")
			}
			return runScript(flags, args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func sqlCommand(flags *sessionFlags) *cobra.Command {
	return &cobra.Command{
		Use:               "sql [flags] QUERY",
		Short:             "Print the result of a query over files",
		Example:           `  sluice sql "select city, count(*) from 'trips.csv' group by all"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("sql needs one QUERY, in quotes")
			}
			return query(flags, args[0])
		},
	}
}

// withCommentsAsText puts a space before a query that begins with a -- comment, which would be taken for a flag.
func withCommentsAsText(root *cobra.Command, args []string) []string {
	if called, _, _ := root.Find(args); called.Name() != "sql" {
		return args
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if strings.HasPrefix(arg, "--") && strings.Contains(arg, "\n") {
			args[i] = " " + arg
		}
	}
	return args
}

func kernelCommand(flags *sessionFlags) *cobra.Command {
	var connectionFile, prefix string
	cmd := &cobra.Command{
		Use:               "kernel -f CONNECTION_FILE",
		Short:             "Run the Jupyter kernel, or install it",
		ValidArgsFunction: cobra.NoFileCompletions,
		// Some launchers add arguments of their own after the connection file.
		RunE: func(cmd *cobra.Command, args []string) error {
			if connectionFile == "" && len(args) > 0 {
				return unknownCommand(cmd, args[0])
			}
			if connectionFile == "" {
				return errors.New("kernel needs -f CONNECTION_FILE, which Jupyter supplies; to register the kernel, run 'sluice kernel install'")
			}
			options, err := flags.options()
			if err != nil {
				return err
			}
			os.Args = os.Args[:1] // A cell's flag.Parse must not see the kernel's.
			return failed(kernel.Run(cmd.Context(), connectionFile, options))
		},
		SuggestionsMinimumDistance: 2,
	}
	cmd.Flags().StringVarP(&connectionFile, "connection-file", "f", "", "the `FILE` in which Jupyter gives the ports and the key")

	install := &cobra.Command{
		Use:               "install",
		Short:             "Register this program with Jupyter as the kernel sluice",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			dir, err := kernel.Install(prefix)
			if err == nil {
				fmt.Fprintln(os.Stderr, "Installed the kernel sluice in", dir)
			}
			return failed(err)
		},
	}
	install.Flags().StringVar(&prefix, "prefix", "", "install under `DIR`, such as a virtual environment, instead of for the user")
	cobra.CheckErr(install.MarkFlagDirname("prefix"))
	cmd.AddCommand(install)
	return cmd
}

func unknownCommand(cmd *cobra.Command, name string) error {
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return fmt.Errorf("unknown command %q; to run that file, use 'sluice run %s'", name, name)
	}
	if near := cmd.SuggestionsFor(name); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", name, strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q", name)
}

// hasShebang reports whether path is a script that the system may have started
// through a first line of "#!/usr/bin/env sluice", which has no room for "run".
func hasShebang(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var start [2]byte
	_, err = io.ReadFull(f, start[:])
	return err == nil && string(start[:]) == "#!"
}
