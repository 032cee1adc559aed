package starter

import (
	"bytes"
	"context"
	"errors"
	"io"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/config"
)

func fileFlag(command *cobra.Command, paths *[]string) {
	command.Flags().StringArrayVarP(paths, "file", "f", nil, "a spec file, a folder of them, or - for stdin; may be repeated")
}

// load reads specs that may be applied.
func (a *app) load(ctx context.Context, paths []string) ([]config.Spec, error) {
	return a.loadBy(ctx, paths, config.Load)
}

// loadBy opens the caller's AWS settings only for a spec that names no region.
func (a *app) loadBy(ctx context.Context, paths []string, load func([]string, io.Reader, string) ([]config.Spec, error)) ([]config.Spec, error) {
	if len(paths) == 0 {
		return nil, invalidf("name the specs with -f FILE")
	}
	var stdin bytes.Buffer
	specs, err := load(paths, io.TeeReader(a.Stdin, &stdin), "")
	if err == nil {
		return specs, nil
	}
	account, awsErr := awsconfig.LoadDefaultConfig(ctx)
	switch {
	case awsErr != nil && errors.Is(err, config.ErrNoRegion):
		return nil, invalidf("a spec names no region, and the AWS settings cannot be read: %w", awsErr)
	case awsErr != nil || account.Region == "":
		return nil, err
	}
	return load(paths, &stdin, account.Region)
}

func (a *app) validateCommand() *cobra.Command {
	var paths []string
	command := &cobra.Command{
		Use:     "validate -f FILE",
		Short:   "Check specs offline, and print their ids",
		Example: "  interlock validate -f fleets/",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			specs, err := a.load(command.Context(), paths)
			if err != nil {
				return err
			}
			type valid struct {
				ID   string `json:"id"`
				Kind string `json:"kind"`
			}
			for _, spec := range specs {
				a.emit(valid{spec.ID(), spec.Kind()}, func() { a.out.linef("%s", spec.ID()) })
			}
			return nil
		},
	}
	fileFlag(command, &paths)
	return command
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of specs, for editors",
		Long:    "Schema prints the JSON Schema of specs. An editor that has it completes fields and marks unknown ones; validate checks more.",
		Example: "  interlock schema > interlock.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.Stdout, config.Schema())
			return err
		},
	}
}

// allowAdoption does for every Fleet what `adopt: true` would.
func allowAdoption(specs []config.Spec) {
	for _, spec := range specs {
		if fleet, ok := spec.(*config.Fleet); ok {
			fleet.Adopt = true
		}
	}
}
