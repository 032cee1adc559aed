// Package starter is the command line. It reads specs and flags, calls package
// client, and renders what that returns. Only the worker talks to AWS.
package starter

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/version"
)

// Options are one run of the command line.
type Options struct {
	// Program is the name that the binary was run by. As kubectl-interlock, it is a kubectl plugin.
	Program        string
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Serve starts an embedded Temporal with a worker. Without it there is no dev and no --local.
	Serve func(context.Context, LocalOptions) (Local, error)
	// Attach, if set, is used in place of the Temporal and the settings that the environment names.
	Attach *Local
	// Demo plays the named incident, or with "" all of them, and returns the checks that passed.
	Demo func(ctx context.Context, name string, verbose bool, progress io.Writer) (checks []string, err error)
}

// LocalOptions say how to run an embedded Temporal with a worker.
type LocalOptions struct {
	Settings config.Settings
	// DataDir is a temporary folder if empty.
	DataDir string
	// A port of 0 is any free one.
	Port, UIPort int
	UI, Sandbox  bool
	Logger       *slog.Logger
}

// Local is an embedded Temporal with a worker, running.
type Local struct {
	Client   client.Client
	Temporal config.TemporalSettings
	// UI is the Web UI's URL.
	UI string
	// SandboxEnv points an AWS client at the simulated cloud.
	SandboxEnv []string
	// SandboxQueue is the URL of its interruption queue.
	SandboxQueue string
	Stop         func()
}

// Main is Run with the process's own streams and signals.
func Main(options Options) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second interrupt does not wait for a clean stop.
	context.AfterFunc(ctx, stop)
	options.Program = strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	options.Stdin, options.Stdout, options.Stderr = os.Stdin, os.Stdout, os.Stderr
	return Run(ctx, options)
}

// Run carries out one command, and returns its exit code.
func Run(ctx context.Context, options Options) int {
	if options.Stdin == nil {
		options.Stdin = strings.NewReader("")
	}
	a := &app{Options: options, out: newPrinter(options.Stdout), progress: newPrinter(options.Stderr)}
	defer a.disconnect()
	command, err := a.root().ExecuteContextC(ctx)
	if err != nil && !a.began {
		err = invalidf("%w\nSee `%s --help`.", err, command.CommandPath())
	}
	return a.report(err)
}

// app is the state of one run.
type app struct {
	Options
	out, progress *printer
	format        string
	settingsFile  string
	settings      config.Settings
	// loading has the variables that the flags give to specs.
	loading config.LoadOptions
	// summary, if set, gets each outcome as Markdown.
	summary io.Writer
	// began is set once cobra has accepted the arguments, so that an earlier error is one of usage.
	began bool
	// several is set while more than one spec or fleet is followed, so that each line needs its id.
	several bool
	connection
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "interlock",
		Short: "Run the dangerous steps of operating a fleet as durable workflows",
		Long: `Interlock runs the dangerous steps of operating a fleet as durable Temporal workflows.
Without proof, it halts, says why, and loses nothing.

Exit codes: 0 succeeded or steady, 1 failed or aborted, 2 invalid input, 3 halted,
4 the wait ended while the operation goes on, 5 Temporal or the worker is unreachable.`,
		Version:       version.String(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: a.prepare,
	}
	if a.Program == "kubectl-interlock" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl interlock"}
	}
	root.SetArgs(append([]string{}, a.Args...)) // With nil, cobra would read the process's.
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)

	flags := root.PersistentFlags()
	flags.StringVarP(&a.format, "output", "o", "text", "text or json")
	flags.StringVar(&a.settingsFile, "config", "", "settings file (default ./interlock.yaml, if there is one)")
	flags.String("address", "", "Temporal's HOST:PORT (default 127.0.0.1:7233)")
	flags.String("namespace", "", "Temporal namespace (default default)")
	flags.String("task-queue", "", "Temporal task queue (default interlock)")
	flags.String("owner", "", "this installation's name, for a worker's tags (default default)")

	group(root, "Specs", a.validateCommand(), a.planCommand(), a.applyCommand(), a.importCommand(), a.schemaCommand())
	group(root, "Operations", a.statusCommand(), a.waitCommand(), a.historyCommand(), a.auditCommand(), a.pauseCommand(), a.resumeCommand())
	group(root, "Ways out of a halt", a.retryCommand(), a.overrideCommand(), a.abortCommand())
	group(root, "Nodes and instances", a.drainCommand(), a.uncordonCommand())
	group(root, "Releases, deploys and rolls", a.approveCommand(), a.rejectCommand(), a.rollbackCommand())
	group(root, "Fleets", a.scaleCommand(), a.adoptCommand(), a.destroyCommand())
	running := []*cobra.Command{a.workerCommand(), a.doctorCommand(), a.codecCommand()}
	if a.Serve != nil {
		running = append(running, a.devCommand(), a.sandboxCommand())
	}
	if a.Demo != nil {
		running = append(running, a.demoCommand())
	}
	group(root, "Running Interlock", running...)
	a.acceptIDs(root)
	// It fails only for a flag that does not exist.
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	return root
}

func group(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

func (a *app) prepare(command *cobra.Command, _ []string) error {
	if a.format != "text" && a.format != "json" {
		return fmt.Errorf("--output must be text or json, not %q", a.format)
	}
	// Cobra would check these only after this hook.
	if err := command.ValidateRequiredFlags(); err != nil {
		return err
	}
	if err := a.readVariables(command); err != nil {
		return err
	}
	a.began = true
	return a.configure(command)
}

func (a *app) configure(command *cobra.Command) (err error) {
	if a.Attach != nil {
		return a.attach(*a.Attach)
	}
	a.settings, err = config.LoadSettings(a.settingsFile, command.Flags())
	return err
}
