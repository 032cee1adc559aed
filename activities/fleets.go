package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// Fleets look at and change Spot Fleets and EC2 Fleets.
type Fleets struct{ *outside }

// LaunchFleet returns the id of a member's fleet, and creates it if there is none.
func (f *Fleets) LaunchFleet(ctx context.Context, launch model.Launch) (string, error) {
	region, member := f.account.Region(launch.Region), launch.Member
	switch amnesic, err := f.temporal.Succeeds(ctx, launch.OperationID(), time.Now().Add(-f.settings.AWS.ConsistencyWindow)); {
	case err != nil:
		return "", err
	case amnesic:
		return "", model.Pendingf(model.FleetUnconfirmed, "an earlier workflow has only just ended, and EC2 may not show yet what it launched").Err()
	}
	fleets, _, err := region.Fleets(ctx, time.Now())
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(fleets, member.Is); i >= 0 {
		return fleets[i].ID, nil
	}
	alone := decide.Unrecorded(launch.FleetName, decide.Others(launch.FleetName, launch.Record, fleets, f.settings.Owner))
	if alone.State == model.Blocked && launch.MayAdopt {
		alone = model.Mootf("%s", alone.Message)
	}
	if err := alone.Err(); err != nil {
		return "", err
	}

	request, err := f.pin(ctx, launch)
	if err != nil {
		return "", err
	}
	tags := f.tags(launch.Name, member.Token)
	tags[model.TagHash] = member.Hash
	if member.Templates {
		tags[model.TagTemplates] = "true"
	}
	if member.Detour != nil {
		tags[model.TagDetoured] = "true"
	}
	return region.Launch(ctx, cloud.Launch{Spot: launch.Request.SpotFleet != nil, Request: request, Token: member.Token, Target: member.Launched, Tags: tags})
}

// pin returns the request that EC2 is given for a member, and makes the launch templates that this needs.
func (f *Fleets) pin(ctx context.Context, launch model.Launch) (request []byte, err error) {
	pins, token := launch.Pins, launch.Member.Token
	pins.Templates = slices.Clone(pins.Templates)
	for i, pin := range pins.Templates {
		if pin.Image == "" {
			continue
		}
		if pins.Templates[i], err = f.account.Region(launch.Region).CopyTemplate(ctx, pin, fmt.Sprintf("interlock-%s-%d", token, i), f.tags(launch.Name, token)); err != nil {
			return nil, err
		}
	}
	return decide.Pin(launch.Request, pins, launch.Member.Detour.Skips()...)
}

func (f *Fleets) tags(name, token string) map[string]string {
	return map[string]string{model.TagOwner: f.settings.Owner, model.TagName: name, model.TagLaunch: token}
}

// owned reads a live fleet afresh, and proves that it may be changed.
func (f *Fleets) owned(ctx context.Context, ref model.FleetRef) (*model.Fleet, model.Evidence, error) {
	fleet, err := f.account.Region(ref.Region).NamedFleet(ctx, ref.Name, ref.ID)
	if err != nil {
		return nil, model.Evidence{}, err
	}
	evidence, verdict := decide.Owned(ref, fleet, f.settings.Owner)
	if verdict.State == model.Met && !fleet.State.Live() {
		verdict = model.Mootf("%s is %s", ref.ID, fleet.State)
	}
	return fleet, evidence, verdict.Err()
}

// ResizeFleet sets a fleet's target, and perhaps its offers. No instance goes because of it.
func (f *Fleets) ResizeFleet(ctx context.Context, resize model.ResizeFleet) (model.Act, error) {
	fleet, owned, err := f.owned(ctx, resize.FleetRef)
	if err != nil {
		return model.Act{}, err
	}
	if !fleet.State.Active() {
		return model.Act{}, model.Pendingf(model.FleetModifying, "%s is %s", fleet.ID, fleet.State).Err()
	}
	region, changes := f.account.Region(resize.Region), []string{}
	if fleet.Target != resize.Target || resize.Reroute == nil {
		changes = append(changes, fmt.Sprintf("set the target of %s from %v to %v", fleet.ID, fleet.Target, resize.Target))
	}
	var request []byte
	if reroute := resize.Reroute; reroute != nil {
		changes = append(changes, decide.Rerouted(fleet.ID, reroute.Member.Detour))
		// The tag tells a later workflow, should this one be lost, to give the fleet back its offers.
		if request, err = f.pin(ctx, *reroute); err == nil && fleet.Tags[model.TagDetoured] == "" {
			err = region.Tag(ctx, fleet.ID, map[string]string{model.TagDetoured: "true"})
		}
		if err != nil {
			return model.Act{}, err
		}
	}
	return model.Act{Message: strings.Join(changes, ", and "), Evidence: []model.Evidence{owned}}, region.Resize(ctx, *fleet, resize.Target, request)
}

// CancelFleet ends a fleet, and leaves its instances running for their drains.
func (f *Fleets) CancelFleet(ctx context.Context, cancel model.CancelFleet) (model.Act, error) {
	_, owned, err := f.owned(ctx, cancel.FleetRef)
	if err != nil {
		return model.Act{}, err
	}
	act := model.Act{Message: "cancelled " + cancel.ID + ", leaving its instances running", Evidence: []model.Evidence{owned}}
	if cancel.Successor != "" || cancel.Predecessor != "" {
		cover, err := f.cover(ctx, cancel)
		if err != nil {
			return model.Act{}, err
		}
		act.Evidence = append(act.Evidence, cover)
	}
	// The tag tells a later workflow, should this one be lost, that the instances were meant to go.
	region := f.account.Region(cancel.Region)
	if err := region.Tag(ctx, cancel.ID, map[string]string{model.TagRetired: "true"}); err != nil {
		return model.Act{}, err
	}
	return act, region.Cancel(ctx, cancel.ID)
}

// cover proves that another fleet does the work of one that is to be cancelled.
func (f *Fleets) cover(ctx context.Context, cancel model.CancelFleet) (model.Evidence, error) {
	region, id := f.account.Region(cancel.Region), cmp.Or(cancel.Successor, cancel.Predecessor)
	other, err := region.NamedFleet(ctx, cancel.Name, id)
	switch {
	case err != nil:
		return model.Evidence{}, err
	case other == nil || !other.State.Live():
		return model.Evidence{}, model.Mootf("%s is not seen to be live, so %s stays", id, cancel.ID).Err()
	case cancel.Successor == "":
		return model.Evidence{Proof: model.ProofPredecessor, Detail: id + " is " + string(other.State)}, nil
	}
	instances, err := region.FleetInstances(ctx, *other)
	if err == nil {
		err = region.AddChecks(ctx, instances)
	}
	if err != nil {
		return model.Evidence{}, err
	}
	verdict := decide.Ready(*other, instances, cancel.Target)
	return model.Evidence{Proof: model.ProofSuccessor, Detail: verdict.Message}, verdict.Err()
}

// DeleteTemplates deletes the launch templates that were made for a fleet that has ended.
func (f *Fleets) DeleteTemplates(ctx context.Context, order model.DeleteTemplates) (model.Act, error) {
	region := f.account.Region(order.Region)
	fleets, _, err := region.Fleets(ctx, time.Now())
	if err != nil {
		return model.Act{}, err
	}
	unused, verdict := decide.Unused(order.Former, fleets)
	if verdict.State == model.Blocked {
		// A template costs nothing, so the want of a proof is not worth a halt.
		return model.Act{Message: "kept the launch templates tagged " + model.TagLaunch + "=" + order.Former.Token + ": " + verdict.Message}, nil
	}
	if err := verdict.Err(); err != nil {
		return model.Act{}, err
	}
	templates, err := region.TemplatesOf(ctx, order.Former.Token)
	if err != nil {
		return model.Act{}, err
	}
	var deleted []string
	for _, template := range templates {
		if template.Tags[model.TagOwner] != f.settings.Owner || template.Tags[model.TagLaunch] != order.Former.Token {
			continue
		}
		if err := region.DeleteTemplate(ctx, template.ID); err != nil {
			return model.Act{}, err
		}
		deleted = append(deleted, template.Name)
	}
	message := "deleted " + model.Count(len(deleted), "launch template") + " " + model.Some(deleted)
	return model.Act{Message: message, Evidence: []model.Evidence{unused}}, nil
}

// FindUnrecorded judges whether a name that no workflow manages has a fleet that needs one.
func (f *Fleets) FindUnrecorded(ctx context.Context, name model.FleetName) (model.Verdict, error) {
	fleets, _, err := f.account.Region(name.Region).Fleets(ctx, time.Now())
	if err != nil {
		return model.Verdict{}, err
	}
	others, err := f.others(ctx, name, model.FleetRecord{}, fleets)
	if err != nil {
		return model.Verdict{}, err
	}
	if verdict := decide.Accounted(name, others); verdict.State != model.Met {
		return verdict, nil
	}
	return model.Metf("%s", decide.NoneLeft(name.Name, others)), nil
}
