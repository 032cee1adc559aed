package starter

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/remote"
)

func (a *app) uncordonCommand() *cobra.Command {
	var flags nodeFlags
	command := &cobra.Command{
		Use:   "uncordon [NODE|INSTANCE...] [-l SELECTOR]",
		Short: "Put drained nodes or instances back in service",
		Long: `Uncordon takes back the drain of each node or instance, and waits until that is undone. It exits 0 if all are
in service, and 1 if AWS or a fleet is taking one, if one has gone, or if something else has cordoned a node.
It exits 3 if a drain halts, as when nothing shows that an instance works again after its drain commands.`,
		Example: "  interlock uncordon ip-10-0-1-5.ec2.internal",
		RunE:    func(command *cobra.Command, names []string) error { return a.uncordon(command.Context(), names, flags) },
	}
	flags.register(command)
	return command
}

// uncordoned is what became of one instance.
type uncordoned struct {
	drain.FoundInstance
	InService bool   `json:"inService"`
	Message   string `json:"message"`
}

func (a *app) uncordon(ctx context.Context, names []string, flags nodeFlags) error {
	query, err := flags.query(names)
	if err != nil {
		return err
	}
	instances, err := a.findInstances(ctx, query)
	if err != nil {
		return err
	}
	a.several = len(instances) > 1
	takingBack := a.takeBackDrains(ctx, instances)

	// A node may have been cordoned by somebody else before its drain, and then stays so.
	instances, err = a.findInstances(ctx, query)
	if err != nil {
		return mostSevere([]error{takingBack, err})
	}
	errs := []error{takingBack}
	for _, instance := range instances {
		errs = append(errs, a.showUncordoned(ctx, instance))
	}
	return mostSevere(errs)
}

// takeBackDrains first withdraws the drains that only wait, so that none starts in a slot that another frees.
func (a *app) takeBackDrains(ctx context.Context, instances []drain.FoundInstance) error {
	var waiting, others []string
	for _, instance := range instances {
		id := drain.OperationID(instance.Region, instance.InstanceID)
		waits, err := a.client.Queued(ctx, id)
		switch {
		case errors.Is(err, client.ErrNotFound):
		case err != nil:
			return err
		case waits:
			waiting = append(waiting, id)
		default:
			others = append(others, id)
		}
	}
	takeBack := func(id string) error { return a.takeBack(ctx, id) }
	return mostSevere([]error{each(waiting, takeBack), each(others, takeBack)})
}

func (a *app) takeBack(ctx context.Context, id string) error {
	op, err := a.client.Abort(ctx, id)
	if err != nil || op.Latest().Phase.Closed() {
		return err
	}
	op.OnEvent = func(event core.Event) { a.showEvent(id, event) }
	status, err := op.Wait(ctx)
	if status.Phase.Closed() || status.Phase == core.Halted {
		return nil // The drain itself is judged afterwards.
	}
	return err
}

func (a *app) showUncordoned(ctx context.Context, instance drain.FoundInstance) error {
	reports, err := remote.Call(ctx, a.temporal, func(ctx context.Context) (map[string]drain.Report, error) {
		return a.temporal.Drains(ctx, instance.Region, []string{instance.InstanceID})
	})
	if err != nil {
		return err
	}
	report := reports[instance.InstanceID]
	if report.Phase == core.Halted {
		return a.showHaltedDrain(ctx, drain.OperationID(instance.Region, instance.InstanceID))
	}
	result := uncordoned{FoundInstance: instance}
	switch {
	case !report.BackInService(time.Now()):
		result.Message = "is not back in service: " + report.Message()
	case instance.Down:
		result.Message = "is not back in service: it is not running"
	case instance.Cordoned:
		result.Message = "is still cordoned, and not by Interlock; `kubectl uncordon` undoes that"
	case report.Recovering:
		result.InService, result.Message = true, "takes work again; "+report.Verdict.Message
	default:
		result.InService, result.Message = true, "is in service"
	}
	a.emit(result, func() { a.out.linef("%s %s", instance, result.Message) })
	if !result.InService {
		return &exitError{code: exitFailed}
	}
	return nil
}

// showHaltedDrain opens the drain's operation, whose status has the commands that answer the halt.
func (a *app) showHaltedDrain(ctx context.Context, id string) error {
	op, err := a.client.Open(ctx, id)
	if err != nil {
		return err
	}
	a.showStatus(op.Latest())
	return &exitError{code: exitHalted}
}
