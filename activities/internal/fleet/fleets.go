package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

// LaunchFleet returns the id of a member's fleet, and creates it if there is none.
func (a *Activities) LaunchFleet(ctx context.Context, launch fleet.LaunchRequest) (string, error) {
	region, member := a.Account.Region(launch.Region), launch.Member
	switch recordLost, err := a.Temporal.Succeeds(ctx, launch.OperationID(), a.Clock(time.Now()).Now.Add(-a.Settings.AWS.ConsistencyWindow)); {
	case err != nil:
		return "", err
	case recordLost:
		return "", core.Pendingf(core.FleetUnconfirmed, "an earlier workflow has only just ended, and EC2 may not show yet what it launched").Err()
	}
	fleets, _, err := region.Fleets(ctx, time.Now())
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(fleets, member.Is); i >= 0 {
		return fleets[i].ID, nil
	}
	alone := fleet.Unrecorded(launch.FleetName, fleet.Others(launch.FleetName, launch.Record, fleets, a.Settings.Owner))
	if alone.State == core.Blocked && launch.MayAdopt {
		alone = core.Stalef("%s", alone.Message)
	}
	if err := alone.Err(); err != nil {
		return "", err
	}

	if err := fleet.Launchable(launch.Request, member.Launched, time.Now()).Err(); err != nil {
		return "", err
	}
	installation, err := a.installation(ctx)
	if err != nil {
		return "", err
	}
	request, err := a.pin(ctx, launch)
	if err != nil {
		return "", err
	}
	tags := a.tags(launch.Name, member.Token)
	tags[observed.TagHash], tags[observed.TagInstallation] = member.Hash, installation
	if member.Templates {
		tags[observed.TagTemplates] = "true"
	}
	if member.Excluded != nil {
		tags[observed.TagExcludedPools] = "true"
	}
	return region.Launch(ctx, cloud.Launch{Spot: launch.Request.SpotFleet != nil, Request: request, Token: member.Token, Target: member.Launched, Tags: tags})
}

// pin returns the request that EC2 is given for a member, and makes the launch templates that this needs.
func (a *Activities) pin(ctx context.Context, launch fleet.LaunchRequest) (request []byte, err error) {
	resolved, token := launch.Resolved, launch.Member.Token
	resolved.Templates = slices.Clone(resolved.Templates)
	for i, pin := range resolved.Templates {
		if pin.Image == "" {
			continue
		}
		if resolved.Templates[i], err = a.Account.Region(launch.Region).CopyTemplate(ctx, pin, fmt.Sprintf("interlock-%s-%d", token, i), a.tags(launch.Name, token)); err != nil {
			return nil, err
		}
	}
	return fleet.Pin(launch.Request, resolved, launch.Member.Excluded.Skips()...)
}

func (a *Activities) tags(name, token string) map[string]string {
	return map[string]string{observed.TagOwner: a.Settings.Owner, observed.TagName: name, observed.TagLaunch: token}
}

// owned reads a live fleet afresh, and proves that it may be changed.
func (a *Activities) owned(ctx context.Context, ref observed.FleetRef) (*observed.Fleet, core.Evidence, error) {
	described, err := a.Account.Region(ref.Region).NamedFleet(ctx, ref.Name, ref.ID)
	if err != nil {
		return nil, core.Evidence{}, err
	}
	evidence, verdict := observed.Owned(ref, described, a.Settings.Owner)
	if verdict.State == core.Met && !described.State.Live() {
		verdict = core.Stalef("%s is %s", ref.ID, described.State)
	}
	if err := verdict.Err(); err != nil {
		return nil, core.Evidence{}, err
	}
	return described, evidence, a.stillHeld(ctx, ref.FleetName, *described)
}

// ResizeFleet sets a fleet's target, and perhaps its offers. No instance goes because of it.
func (a *Activities) ResizeFleet(ctx context.Context, resize fleet.ResizeRequest) (core.Act, error) {
	described, owned, err := a.owned(ctx, resize.FleetRef)
	if err != nil {
		return core.Act{}, err
	}
	if !described.State.Active() {
		return core.Act{}, core.Pendingf(core.FleetModifying, "%s is %s", described.ID, described.State).Err()
	}
	if resize.Target.Total() > described.Target.Total() {
		if err := fleet.WithinLimit(resize.Target, described.Unit).Err(); err != nil {
			return core.Act{}, err
		}
	}
	region, changes := a.Account.Region(resize.Region), []string{}
	if described.Target != resize.Target || resize.Reroute == nil {
		changes = append(changes, fmt.Sprintf("set the target of %s from %v to %v", described.ID, described.Target, resize.Target))
	}
	var request []byte
	if reroute := resize.Reroute; reroute != nil {
		changes = append(changes, fleet.DescribeExclusion(described.ID, reroute.Member.Excluded))
		// The tag tells a later workflow, should this one be lost, to give the fleet back its offers.
		if request, err = a.pin(ctx, *reroute); err == nil && described.Tags[observed.TagExcludedPools] == "" {
			err = region.Tag(ctx, described.ID, map[string]string{observed.TagExcludedPools: "true"})
		}
		if err != nil {
			return core.Act{}, err
		}
	}
	return core.Act{Message: strings.Join(changes, ", and "), Evidence: []core.Evidence{owned}}, region.Resize(ctx, *described, resize.Target, request)
}

// CancelFleet is RetireFleet under the name that the first release's runs have in their histories.
func (a *Activities) CancelFleet(ctx context.Context, cancel fleet.CancelRequest) (core.Act, error) {
	return a.RetireFleet(ctx, cancel)
}

// RetireFleet cancels a fleet, and leaves its instances running for their drains.
func (a *Activities) RetireFleet(ctx context.Context, cancel fleet.CancelRequest) (core.Act, error) {
	described, owned, err := a.owned(ctx, cancel.FleetRef)
	if err != nil {
		return core.Act{}, err
	}
	region := a.Account.Region(cancel.Region)
	if described.StopsInstances {
		instances, err := region.FleetInstances(ctx, *described)
		if err = cmp.Or(err, fleet.Cancellable(*described, instances).Err()); err != nil {
			return core.Act{}, err
		}
	}
	act := core.Act{Message: "cancelled " + cancel.ID + ", leaving its instances running", Evidence: []core.Evidence{owned}}
	if cancel.Successor != "" || cancel.Predecessor != "" {
		cover, err := a.cover(ctx, cancel, *described)
		if err != nil {
			return core.Act{}, err
		}
		act.Evidence = append(act.Evidence, cover)
	}
	// The tag tells a later workflow, should this one be lost, that the instances were meant to go.
	if err := region.Tag(ctx, cancel.ID, map[string]string{observed.TagRetired: "true"}); err != nil {
		return core.Act{}, err
	}
	return act, region.Cancel(ctx, cancel.ID)
}

// cover proves that another fleet does the work of one that is to be cancelled.
func (a *Activities) cover(ctx context.Context, cancel fleet.CancelRequest, described observed.Fleet) (core.Evidence, error) {
	region, id := a.Account.Region(cancel.Region), cmp.Or(cancel.Successor, cancel.Predecessor)
	other, err := region.NamedFleet(ctx, cancel.Name, id)
	switch {
	case err != nil:
		return core.Evidence{}, err
	case other == nil || !other.State.Live():
		return core.Evidence{}, core.Stalef("%s is not seen to be live, so %s stays", id, cancel.ID).Err()
	case cancel.Successor == "":
		return core.Evidence{Proof: core.ProofPredecessor, Detail: id + " is " + string(other.State)}, nil
	}
	return a.successorServes(ctx, cancel, described, *other)
}

// DeleteTemplates deletes the launch templates that were made for a fleet that has ended.
func (a *Activities) DeleteTemplates(ctx context.Context, request fleet.DeleteTemplatesRequest) (core.Act, error) {
	region := a.Account.Region(request.Region)
	fleets, _, err := region.Fleets(ctx, time.Now())
	if err != nil {
		return core.Act{}, err
	}
	unused, verdict := fleet.Unused(request.Former, fleets)
	if verdict.State == core.Blocked {
		// A template costs nothing, so the want of a proof is not worth a halt.
		return core.Act{Message: "kept the launch templates tagged " + observed.TagLaunch + "=" + request.Former.Token + ": " + verdict.Message}, nil
	}
	if err := verdict.Err(); err != nil {
		return core.Act{}, err
	}
	templates, err := region.TemplatesOf(ctx, request.Former.Token)
	if err != nil {
		return core.Act{}, err
	}
	var deleted []string
	for _, template := range templates {
		if template.Tags[observed.TagOwner] != a.Settings.Owner || template.Tags[observed.TagLaunch] != request.Former.Token {
			continue
		}
		if err := region.DeleteTemplate(ctx, template.ID); err != nil {
			return core.Act{}, err
		}
		deleted = append(deleted, template.Name)
	}
	message := "deleted " + core.Count(len(deleted), "launch template") + " " + core.Some(deleted)
	return core.Act{Message: message, Evidence: []core.Evidence{unused}}, nil
}

// ForecastFleetRole asks IAM whether the worker may pass a Spot Fleet's role. It only informs a plan, so not to know is no error.
func (a *Activities) ForecastFleetRole(ctx context.Context, spec config.Fleet) (core.Verdict, error) {
	var request struct{ IamFleetRole string }
	if err := json.Unmarshal(spec.SpotFleet, &request); err != nil {
		return core.Verdict{}, fmt.Errorf("read the request: %w", err)
	}
	role := request.IamFleetRole
	denied, err := a.Account.Region(spec.Region).UnpassableRoles(ctx, []string{role}, "spotfleet.amazonaws.com")
	switch {
	case err != nil:
		return core.Metf("it is not checked whether the worker may pass %s: %s", role, failure.Judge(err).Message), nil
	case len(denied) > 0:
		return core.Blockedf(core.AccessDenied, "the worker may not pass the role %s", role).WithRemedy("Add it to the template's `PassableRoles`."), nil
	}
	return core.Metf("the worker may pass the role %s", role), nil
}

// FindUnrecorded judges whether a name that no workflow manages has a fleet that needs one.
func (a *Activities) FindUnrecorded(ctx context.Context, name observed.FleetName) (core.Verdict, error) {
	fleets, _, err := a.Account.Region(name.Region).Fleets(ctx, time.Now())
	if err != nil {
		return core.Verdict{}, err
	}
	others, err := a.others(ctx, name, fleet.Record{}, fleets)
	if err != nil {
		return core.Verdict{}, err
	}
	if verdict := fleet.Accounted(name, others); verdict.State != core.Met {
		return verdict, nil
	}
	return core.Metf("%s", fleet.NoneLeft(name.Name, others)), nil
}
