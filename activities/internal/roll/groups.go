package roll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/smithy-go"

	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/observed"
)

// lockedGroup reads a group that no other roll is changing.
func (a *Activities) lockedGroup(ctx context.Context, request roll.GroupRequest) (observed.Group, error) {
	group, err := a.Account.Region(request.Region).Group(ctx, request.Group, time.Now())
	switch {
	case err != nil:
		return group, err
	case group.Name == "":
		return group, core.Stalef("Auto Scaling does not list %s", request.Group).Err()
	}
	return group, roll.Unlocked(group, request.Tag.Owner, request.Tag.Roll).Err()
}

// PrepareGroup tags a group with what to put back, and only then changes it.
func (a *Activities) PrepareGroup(ctx context.Context, request roll.GroupRequest) (core.Act, error) {
	region, tag := a.Account.Region(request.Region), request.Tag
	group, err := a.lockedGroup(ctx, request)
	if err != nil {
		return core.Act{}, err
	}

	var did []string
	// This comes before the new tag, since only the old one tells a later workflow that Launch is suspended.
	if request.ResumeLaunches {
		if err := region.Resume(ctx, group.Name, observed.ProcessLaunch); err != nil {
			return core.Act{}, err
		}
		did = append(did, "resumed "+observed.ProcessLaunch)
	}
	if err := region.TagGroup(ctx, group.Name, observed.TagRoll, tag.String()); err != nil {
		return core.Act{}, err
	}
	for _, process := range tag.Running(group) {
		if err := region.Suspend(ctx, group.Name, process); err != nil {
			return core.Act{}, err
		}
		did = append(did, "suspended "+process)
	}
	if group.Max < tag.Ceiling {
		if err := region.SetMax(ctx, group.Name, tag.Ceiling); err != nil {
			return core.Act{}, err
		}
		did = append(did, fmt.Sprintf("raised the maximum size to %d", tag.Ceiling))
	}
	return inGroup(group, did), nil
}

func inGroup(group observed.Group, did []string) core.Act {
	if len(did) == 0 {
		return core.Act{}
	}
	return core.Act{Message: strings.Join(did, " and ") + " in " + group.Name}
}

// RestoreGroup undoes that, and removes the tag last. It leaves a maximum size that somebody else has set since.
func (a *Activities) RestoreGroup(ctx context.Context, request roll.GroupRequest) (core.Act, error) {
	region, tag := a.Account.Region(request.Region), request.Tag
	group, err := a.lockedGroup(ctx, request)
	if err != nil {
		return core.Act{}, err
	}

	var did []string
	if tag.Explains(group.Max) {
		if err := roll.MayLowerMax(group, tag).Err(); err != nil {
			return core.Act{}, err
		}
		if err := region.SetMax(ctx, group.Name, tag.Max); err != nil {
			return core.Act{}, err
		}
		did = append(did, fmt.Sprintf("put the maximum size back to %d", tag.Max))
	}
	if slices.Contains(group.Suspended, tag.Suspended) {
		if err := region.Resume(ctx, group.Name, tag.Suspended); err != nil {
			return core.Act{}, err
		}
		did = append(did, "resumed "+tag.Suspended)
	}
	if _, tagged := roll.TagOf(group); tagged {
		err = region.UntagGroup(ctx, group.Name, observed.TagRoll)
	}
	return inGroup(group, did), err
}

// LaunchReplacements may be repeated with the same request, and launches once.
func (a *Activities) LaunchReplacements(ctx context.Context, request roll.Launch) (result roll.Launched, err error) {
	if request.Zone == "" {
		result, err = a.raiseDesired(ctx, request)
	} else {
		result, err = a.launchInZone(ctx, request)
	}
	// That is an answer too, unless an earlier attempt may have got through.
	refusal, refused := errors.AsType[smithy.APIError](err)
	if refused && failure.Judge(err).Reason == core.RequestRefused && !request.Unanswered {
		return roll.Launched{Failure: roll.LaunchFailure(request.Group, refusal.ErrorCode(), refusal.ErrorMessage())}, nil
	}
	return result, err
}

func (a *Activities) launchInZone(ctx context.Context, request roll.Launch) (roll.Launched, error) {
	launched, err := a.Account.Region(request.Region).LaunchInZone(ctx, request.Group, request.Zone, request.Count, request.Token)
	result := roll.Launched{Count: len(launched.InstanceIDs), InstanceIDs: launched.InstanceIDs}
	if launched.Code != "" || launched.Message != "" {
		result.Failure = roll.LaunchFailure(request.Group, launched.Code, launched.Message)
	}
	return result, err
}

// raiseDesired writes nothing over a capacity that somebody else has set, which might lower it.
func (a *Activities) raiseDesired(ctx context.Context, request roll.Launch) (roll.Launched, error) {
	region, raised := a.Account.Region(request.Region), request.From+request.Count
	group, err := region.Group(ctx, request.Group, time.Now())
	switch {
	case err != nil:
		return roll.Launched{}, err
	case request.Unanswered && group.Desired == raised:
		return roll.Launched{Count: request.Count}, nil
	case group.Name == "" || group.Desired != request.From:
		return roll.Launched{}, nil
	}
	return roll.Launched{Count: request.Count}, region.SetDesired(ctx, group.Name, raised)
}

// CancelLaunches lowers a desired capacity that a group cannot fill.
func (a *Activities) CancelLaunches(ctx context.Context, request roll.CancelRequest) (core.Act, error) {
	region := a.Account.Region(request.Region)
	group, err := region.Group(ctx, request.Group, time.Now())
	if err != nil {
		return core.Act{}, err
	}
	verdict := roll.MayCancel(request, group)
	if err := verdict.Err(); err != nil {
		return core.Act{}, err
	}
	act := core.Act{
		Message:  fmt.Sprintf("put the desired capacity of %s back to %d", group.Name, request.To),
		Evidence: []core.Evidence{{Proof: core.ProofUnused, Detail: verdict.Message}},
	}
	return act, region.SetDesired(ctx, group.Name, request.To)
}
