package starter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/interlock-ops/interlock/config"
)

func fileFlag(command *cobra.Command, paths *[]string) {
	command.Flags().StringArrayVarP(paths, "file", "f", nil, "a spec file, a folder of them, or - for stdin; may be repeated")
	command.Flags().StringArray("set", nil, "replace ${NAME} in the specs, given as `NAME=VALUE`; may be repeated")
	command.Flags().Bool("env", false, "replace ${NAME} in the specs from the environment too")
}

var assignment = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)

// readVariables reads the flags that go with --file.
func (a *app) readVariables(command *cobra.Command) error {
	set := command.Flags().Lookup("set")
	if set == nil {
		return nil
	}
	a.loading.Variables = map[string]string{}
	for _, text := range set.Value.(pflag.SliceValue).GetSlice() {
		match := assignment.FindStringSubmatch(text)
		if match == nil {
			return fmt.Errorf("--set takes NAME=VALUE, where the name has only letters, digits and underscores, not %.60q", text)
		}
		a.loading.Variables[match[1]] = match[2]
	}
	fromEnvironment, err := command.Flags().GetBool("env")
	if fromEnvironment {
		a.loading.Environment = os.LookupEnv
	}
	return err
}

// load reads specs that may be applied.
func (a *app) load(ctx context.Context, paths []string) ([]config.Spec, error) {
	return a.loadWith(ctx, paths, a.loading)
}

// loadApplied reads specs only for the operations that they name.
func (a *app) loadApplied(ctx context.Context, paths []string) ([]config.Spec, error) {
	options := a.loading
	options.Applied = true
	return a.loadWith(ctx, paths, options)
}

// loadWith opens the caller's AWS settings only for a spec that names no region.
func (a *app) loadWith(ctx context.Context, paths []string, options config.LoadOptions) ([]config.Spec, error) {
	if len(paths) == 0 {
		return nil, invalidf("name the specs: a file, a folder, or - for stdin")
	}
	var stdin bytes.Buffer
	specs, err := config.LoadWith(paths, io.TeeReader(a.Stdin, &stdin), options)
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
	options.Region = account.Region
	return config.LoadWith(paths, &stdin, options)
}

func (a *app) validateCommand() *cobra.Command {
	var paths []string
	command := &cobra.Command{
		Use:     "validate FILE...",
		Short:   "Check specs offline, and print their ids",
		Example: "  interlock validate fleets/",
		RunE: func(command *cobra.Command, files []string) error {
			specs, err := a.load(command.Context(), append(paths, files...))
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
