package starter

import (
	"context"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

// exampleDemandURL is where examples/deadline/demand.py listens unless it is told otherwise.
const exampleDemandURL = "http://127.0.0.1:8090/demand"

func (a *app) importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import",
		Short: "Print specs for fleets that you have already",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return invalidf("say what to import: `deadline FILE` or `fleet FLEET-ID`")
		},
	}
	command.AddCommand(a.importDeadlineCommand(), a.importFleetCommand())
	return command
}

func (a *app) importDeadlineCommand() *cobra.Command {
	var options config.DeadlineOptions
	command := &cobra.Command{
		Use:   "deadline FILE",
		Short: "Print a Fleet spec for each group of a Deadline Spot Event Plugin configuration",
		Long: `Import deadline prints a Fleet spec for each group of a Spot Event Plugin configuration, which - reads
from stdin. It works offline, and tells on stderr what it changed.`,
		Example: "  interlock import deadline spot.json --region us-west-2 --demand-url http://deadline.internal:8090/demand > farm.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if options.DemandURL == "" {
				return invalidf("--demand-url cannot be empty")
			}
			options.Region = regionOrCallers(command.Context(), options.Region)
			imported, err := config.ImportDeadline(args[0], a.Stdin, options)
			if err != nil {
				// Even as JSON, faults on stdout would end up in the file that is meant for the specs.
				a.format = "text"
				return err
			}
			if !command.Flags().Changed("demand-url") {
				imported.Notes = append(imported.Notes, "demand is read from "+exampleDemandURL+", on the worker's host; --demand-url names another")
			}
			return a.printImport(imported)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Region, "region", "", "the plugin's region (default that of your AWS settings)")
	flags.StringVar(&options.DemandURL, "demand-url", exampleDemandURL, "the `URL` at which the worker reads each group's work")
	flags.StringVar(&options.Idle, "idle", "", "the plugin's idle shutdown, as a `duration` (default 10m)")
	flags.StringVar(&options.Step, "step", "", "the greatest `number` by which a group's capacity changes in a minute (default no limit)")
	flags.StringVar(&options.WorkPerInstance, "work-per-instance", "", "the `number` of tasks for one unit of capacity (default 1)")
	flags.StringArrayVar(&options.DrainCommands, "drain-command", nil, "a `command` to run on each instance before it goes; may be repeated")
	return command
}

func (a *app) importFleetCommand() *cobra.Command {
	var ref observed.FleetRef
	command := &cobra.Command{
		Use:   "fleet FLEET-ID",
		Short: "Print the spec of a live Spot Fleet or EC2 Fleet",
		Long: `Import fleet prints the spec of a live Spot Fleet or EC2 Fleet, as the worker reads it, and changes nothing.
Applying that spec adopts the fleet, and replaces nothing.`,
		Example: "  interlock import fleet sfr-93d1 --name render > render.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ref.ID, ref.Region = args[0], regionOrCallers(command.Context(), ref.Region)
			return a.importFleet(command.Context(), ref)
		},
	}
	command.Flags().StringVar(&ref.Region, "region", "", "the fleet's region (default that of your AWS settings, or else the worker's)")
	command.Flags().StringVar(&ref.Name, "name", "", "the spec's name (default the fleet's interlock:name tag, or else its Name tag)")
	return command
}

func (a *app) importFleet(ctx context.Context, ref observed.FleetRef) error {
	switch {
	case !config.IsFleetID(ref.ID):
		return invalidf("%q is not a fleet's id, which starts with sfr- or fleet-", ref.ID)
	case ref.Region != "" && !config.IsRegion(ref.Region):
		return invalidf("%q is not a region such as us-east-1", ref.Region)
	case ref.Name != "" && !config.IsName(ref.Name):
		return invalidf("--name must be up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit")
	}
	if err := a.connectToWorker(ctx); err != nil {
		return err
	}
	export, err := ask[fleet.Export](ctx, a, core.WorkflowExportFleet, ref)
	if err != nil {
		return err
	}
	if export.Refusal != "" {
		return invalidf("%s", core.OneLine(export.Refusal))
	}
	imported, err := config.ImportFleet(config.Fleet{
		Name: export.Name, Region: export.Region, Capacity: &export.Capacity, AdoptFleet: ref.ID, SpotFleet: export.Request.SpotFleet, EC2Fleet: export.Request.EC2Fleet,
	}, export.NameTag)
	if err != nil {
		return invalidf("%v", err)
	}
	imported.Notes = append(export.Notes, imported.Notes...)
	return a.printImport(imported)
}

// regionOrCallers opens the caller's AWS settings only if no region was given.
func regionOrCallers(ctx context.Context, region string) string {
	if region != "" {
		return region
	}
	account, _ := awsconfig.LoadDefaultConfig(ctx) // Settings that cannot be read name no region.
	return account.Region
}

func (a *app) printImport(imported config.Import) error {
	write := imported.YAML
	if a.wantsJSON() {
		write = imported.JSON
	}
	text, err := write()
	if err != nil {
		return invalidf("%v", err)
	}
	for _, note := range imported.Notes {
		a.progress.linef("%s %s", a.progress.warn.Render("note:"), core.OneLine(note))
	}
	_, err = a.Stdout.Write(text)
	return err
}
