package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// nodeFlags choose instances, together with a command's arguments.
type nodeFlags struct {
	selector, region string
}

func (f *nodeFlags) register(command *cobra.Command) {
	command.Flags().StringVarP(&f.selector, "selector", "l", "", "take the nodes that match this label `selector`, in place of names")
	command.Flags().StringVar(&f.region, "region", "", "the instances' region (default the node's, or else the worker's)")
}

// query refuses what is mistyped before anything is dialled.
func (f *nodeFlags) query(names []string) (drain.NodeQuery, error) {
	selector, err := labels.Parse(f.selector)
	switch {
	case err != nil:
		return drain.NodeQuery{}, invalidf("--selector: %w", err)
	case selector.Empty() && len(names) == 0:
		return drain.NodeQuery{}, invalidf("name the nodes or the instances, or select nodes with -l SELECTOR")
	case !selector.Empty() && len(names) > 0:
		return drain.NodeQuery{}, invalidf("give either names or -l SELECTOR, not both")
	case f.region != "" && !config.IsRegion(f.region):
		return drain.NodeQuery{}, invalidf("--region: %.60q is not a region such as us-east-1", f.region)
	}
	query := drain.NodeQuery{Selector: selector.String(), Region: f.region}
	for _, name := range names {
		// This is how `kubectl get nodes -o name` prints them.
		query.Names = append(query.Names, strings.TrimPrefix(name, "node/"))
	}
	return query, nil
}

// findInstances returns each instance once, however many ways it was named in.
func (a *app) findInstances(ctx context.Context, query drain.NodeQuery) ([]drain.FoundInstance, error) {
	if err := a.connectToWorker(ctx); err != nil {
		return nil, err
	}
	found, err := ask[drain.FoundNodes](ctx, a, drain.WorkflowFindNodes, query)
	if err != nil {
		return nil, err
	}
	if found.Refusal != "" {
		return nil, invalidf("%s", found.Refusal)
	}
	slices.SortFunc(found.Instances, func(a, b drain.FoundInstance) int {
		return cmp.Or(cmp.Compare(a.InstanceID, b.InstanceID), cmp.Compare(b.Node, a.Node))
	})
	return slices.CompactFunc(found.Instances, func(a, b drain.FoundInstance) bool { return a.InstanceID == b.InstanceID }), nil
}

type drainFlags struct {
	nodeFlags
	waitFlags
	then  string
	evict []string
	yes   bool
}

func (a *app) drainCommand() *cobra.Command {
	var flags drainFlags
	command := &cobra.Command{
		Use:   "drain [NODE|INSTANCE...] [-l SELECTOR]",
		Short: "Move the work off nodes or instances",
		Long: `Drain applies a Drain spec for each node or instance, and waits until they are empty. Drains take turns
within their budget. An instance that is kept holds its slot until you uncordon it, or until it goes.
It asks before it terminates instances that a selector has chosen.`,
		Example: "  interlock drain ip-10-0-1-5.ec2.internal\n  interlock drain -l pool=old --then terminate",
		RunE:    func(command *cobra.Command, names []string) error { return a.drain(command.Context(), names, flags) },
	}
	flags.nodeFlags.register(command)
	flags.waitFlags.register(command, true)
	command.Flags().StringVar(&flags.then, "then", string(config.ThenKeep), "what becomes of an empty instance: keep or terminate")
	command.Flags().StringSliceVar(&flags.evict, "evict", nil, "`work` that may be given up although it cannot move: barePods, jobs or localVolumes")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask before terminating")
	return command
}

// spec returns a Drain that lacks only its instance.
func (f drainFlags) spec() (config.Drain, error) {
	spec := config.Drain{Then: config.Then(f.then)}
	if spec.Then != config.ThenKeep && spec.Then != config.ThenTerminate {
		return spec, invalidf("--then must be keep or terminate, not %.40q", f.then)
	}
	for _, word := range f.evict {
		work := config.Evictable(word)
		if !slices.Contains(config.Evictables(), work) {
			return spec, invalidf("--evict: %.40q is none of %v", word, config.Evictables())
		}
		if !slices.Contains(spec.Drain.Evict, work) {
			spec.Drain.Evict = append(spec.Drain.Evict, work)
		}
	}
	return spec, nil
}

func (a *app) drain(ctx context.Context, names []string, flags drainFlags) error {
	template, err := flags.spec()
	if err != nil {
		return err
	}
	query, err := flags.query(names)
	if err != nil {
		return err
	}
	instances, err := a.findInstances(ctx, query)
	if err != nil {
		return err
	}
	if template.Then == config.ThenTerminate && query.Selector != "" && !flags.yes {
		if err := a.askBeforeTerminating(instances); err != nil {
			return err
		}
	}
	specs := make([]config.Spec, len(instances))
	for i, instance := range instances {
		spec := template
		spec.Region, spec.InstanceID = instance.Region, instance.InstanceID
		specs[i] = &spec
	}
	return a.applyAll(ctx, specs, flags.waitFlags)
}

// askBeforeTerminating catches a selector that matches more than was meant.
func (a *app) askBeforeTerminating(instances []drain.FoundInstance) error {
	for _, instance := range instances {
		a.progress.linef("  %s", instance)
	}
	fmt.Fprintf(a.Stderr, "This drains and terminates %s. Type that number to go on: ", core.Count(len(instances), "instance"))
	if !a.confirmedWith(strconv.Itoa(len(instances))) {
		return invalidf("not confirmed, so nothing is drained; --yes does not ask")
	}
	return nil
}
