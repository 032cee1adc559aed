package starter

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/worker"
)

const defaultUIPort = 8233

// logger is for a command that runs a worker. It takes client-go's lines too, so that all have one format.
func (a *app) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	logger := slog.New(slog.NewTextHandler(a.Stderr, options))
	if a.wantsJSON() || a.settings.Log.JSON {
		logger = slog.New(slog.NewJSONHandler(a.Stderr, options))
	}
	klog.SetSlogLogger(logger)
	return logger
}

func (a *app) workerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run the worker, against any Temporal cluster",
		Long:  "The worker runs the operations of one Temporal namespace on one AWS account and at most one Kubernetes cluster.\nIt alone needs credentials, which it finds as the AWS CLI and kubectl do.",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return a.work(command.Context()) },
	}
	dryRunFlag(command)
	return command
}

// dryRunFlag is read as the setting dryRun.
func dryRunFlag(command *cobra.Command) {
	command.Flags().Bool("dry-run", false, "record what the worker would do, and change nothing")
}

func (a *app) work(ctx context.Context) error {
	logger := a.logger(a.settings.Log.Level)
	account, err := worker.AWS(ctx)
	if err != nil {
		return &exitError{exitInvalid, err}
	}
	cluster, err := worker.Kubernetes(a.settings.Kubernetes)
	if err != nil {
		return &exitError{exitInvalid, err}
	}
	err = worker.Run(ctx, worker.Options{Settings: a.settings, AWS: account, Kubernetes: cluster, Logger: logger})
	if err == nil || errors.As(err, new(config.Faults)) {
		return err
	}
	return &exitError{exitUnreachable, err}
}

func (a *app) devCommand() *cobra.Command {
	options := LocalOptions{UI: true}
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run Temporal, its Web UI and a worker in one process, on loopback",
		Long: `Dev runs the real Temporal server on SQLite, its Web UI and a worker, against your own AWS account and kubeconfig.
Its state survives a crash. With --sandbox it uses a simulated cloud, which does not.`,
		Example: "  interlock dev --sandbox",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.dev(command.Context(), options) },
	}
	flags := command.Flags()
	flags.StringVar(&options.DataDir, "data-dir", "", "where Temporal keeps its state (default interlock/dev in your configuration folder; with --sandbox a temporary one)")
	flags.IntVar(&options.Port, "port", 7233, "Temporal's port; 0 picks one")
	flags.IntVar(&options.UIPort, "ui-port", defaultUIPort, "the Web UI's port; 0 picks one")
	flags.BoolVar(&options.Sandbox, "sandbox", false, "use a simulated AWS")
	dryRunFlag(command)
	return command
}

func (a *app) dev(ctx context.Context, options LocalOptions) error {
	if options.DataDir == "" && !options.Sandbox {
		base, err := os.UserConfigDir()
		if err != nil {
			return invalidf("give --data-dir: %w", err)
		}
		options.DataDir = filepath.Join(base, "interlock", "dev")
		if a.settings.DryRun {
			options.DataDir += "-dry-run"
		}
	}
	// It shares a terminal with the commands, which tell of each step themselves.
	level := a.settings.Log.Level
	if level == slog.LevelInfo {
		level = slog.LevelWarn
	}
	options.Settings, options.Logger = a.settings, a.logger(level)
	local, err := a.Serve(ctx, options)
	if err != nil {
		return &exitError{exitInvalid, err}
	}
	defer local.Stop()

	a.emit(struct {
		Address      string   `json:"address"`
		UI           string   `json:"ui"`
		DataDir      string   `json:"dataDir,omitempty"`
		SandboxEnv   []string `json:"sandboxEnv,omitempty"`
		SandboxQueue string   `json:"sandboxQueue,omitempty"`
	}{local.Temporal.Address, local.UI, options.DataDir, local.SandboxEnv, local.SandboxQueue}, func() {
		a.out.linef("Temporal  %s\nWeb UI    %s", local.Temporal.Address, local.UI)
		if options.DataDir != "" {
			a.out.linef("Data      %s", options.DataDir)
		}
		if options.Sandbox {
			a.out.linef("Sandbox   for the AWS CLI: export %s", strings.Join(local.SandboxEnv, " "))
			a.out.linef("Queue     %s", local.SandboxQueue)
			a.out.linef("Try       interlock apply examples/roll.yaml, or interlock sandbox spot-warning")
		}
		a.out.linef("Ready. Stop with Ctrl-C.")
	})
	<-ctx.Done()
	return nil
}

func (a *app) demoCommand() *cobra.Command {
	var verbose bool
	command := &cobra.Command{
		Use:       "demo [NAME]",
		Short:     "Play real incidents on a simulated cloud; needs no account",
		Long:      "Demo plays real incidents on a simulated cloud, and needs no account.\nIt plays all of them, or one of fleet, roll, interruption, scaledown, migration, deploy and release.",
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: []string{"fleet", "roll", "interruption", "scaledown", "migration", "deploy", "release"},
		RunE: func(command *cobra.Command, args []string) error {
			checks, err := a.Demo(command.Context(), strings.Join(args, ""), verbose, a.Stderr)
			if err != nil {
				return err
			}
			a.emit(struct {
				Passed []string `json:"passed"`
			}{checks}, func() {
				a.out.linef("\nChecked against the simulated cloud's own record:")
				for _, check := range checks {
					a.out.linef("  %s %s", a.out.good.Render("✔"), check)
				}
			})
			return nil
		},
	}
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "show every step, and not only each command's outcome")
	return command
}
