package roll

import (
	"context"
	"slices"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/domain/roll"
)

// PatchInstances proves that instances are held out of service, and sends them a roll's commands or a reboot.
// A repeat is harmless, since the script keeps an instance from doing one run twice.
func (a *Activities) PatchInstances(ctx context.Context, request roll.PatchRequest) (roll.Sent, error) {
	if err := core.Forbidden(a.Settings.Limits.Commands(request.Commands)); err != nil {
		return roll.Sent{}, err
	}
	region := a.Account.Region(request.Region)
	instances, err := region.Instances(ctx, request.InstanceIDs)
	if err != nil {
		return roll.Sent{}, err
	}
	reports, err := a.Temporal.Drains(ctx, request.Region, request.InstanceIDs)
	if err != nil {
		return roll.Sent{}, err
	}
	for _, id := range request.InstanceIDs {
		if instances[id].State != "running" {
			return roll.Sent{}, core.Stalef("EC2 does not show %s as running", id).Err()
		}
		if held := roll.Held(id, request.Request, reports[id]); held.State != core.Met {
			return roll.Sent{}, core.Stalef("%s", held.Message).Err()
		}
	}
	ctx, err = a.BeginDisruption(ctx)
	if err != nil {
		return roll.Sent{}, err
	}

	windows := instances[request.InstanceIDs[0]].Windows
	once := script.Once{Commands: request.Commands, Folder: "rolls/" + request.Name, Run: request.Run}
	run := cloud.Script{Timeout: request.Timeout, Windows: windows}
	if len(request.Commands) > 0 {
		run.Text = script.WrapOnce(once, windows)
	} else {
		run.Text = script.Reboot(once, windows)
	}

	sent := roll.Sent{InstanceIDs: slices.DeleteFunc(slices.Clone(request.InstanceIDs), func(id string) bool { return instances[id].Windows != windows })}
	sent.CommandID, err = region.SendDocument(ctx, sent.InstanceIDs, run.Document(), request.Marker())
	if cloud.IsUnreachable(err) {
		err = core.Pendingf(core.AgentUnreachable, "SSM cannot reach the agent on one of %s", core.Some(sent.InstanceIDs)).WithRemedy(ready.AgentRemedy).Err()
	}
	return sent, err
}
