package fleet

import (
	"cmp"
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ExportFleet reads what a spec needs to know of a live fleet.
func (a *Activities) ExportFleet(ctx context.Context, ref observed.FleetRef) (fleet.Export, error) {
	described, request, err := a.Account.Region(ref.Region).Export(ctx, ref.ID)
	return fleet.ExportOf(ref, described, request, a.Settings.Owner), err
}

// FindNamedFleet returns the fleet that a spec's adoptFleet names, as Serving if it is to be adopted.
func (a *Activities) FindNamedFleet(ctx context.Context, named fleet.NamedFleetRequest) (fleet.Observed, error) {
	region := a.Account.Region(named.Region)
	described, err := region.Fleet(ctx, named.ID)
	if err != nil {
		return fleet.Observed{}, err
	}
	if described == nil {
		if gone, err := region.FleetGone(ctx, named.ID); !gone {
			return fleet.Observed{}, cmp.Or(err, core.Pendingf(core.FleetUnconfirmed, "EC2 does not show whether %s exists", named.ID).Err())
		}
	}
	listed, _, err := region.Fleets(ctx, time.Now())
	if err != nil {
		return fleet.Observed{}, err
	}
	seen, verdict := fleet.Named(named, described, listed, a.Settings.Owner)
	return seen, verdict.Err()
}

// PreviewAdoption returns a fleet as AdoptFleet would, and changes nothing.
func (a *Activities) PreviewAdoption(ctx context.Context, adopt fleet.AdoptRequest) (fleet.Observed, error) {
	region := a.Account.Region(adopt.Region)
	described, request, err := region.Export(ctx, adopt.ID)
	if err == nil {
		err = fleet.Adoptable(adopt.FleetRef, described, a.Settings.Owner).Err()
	}
	if err != nil {
		return fleet.Observed{}, err
	}
	seen := fleet.Describe(*described)
	if seen.Condition != fleet.Serving || adopt.Request.JSON() == nil {
		return seen, nil
	}
	wanted, err := hashed(ctx, region, adopt.Request)
	if err != nil || wanted.Match(seen.Hash) {
		return seen, err
	}
	runs, err := hashed(ctx, region, request)
	seen.Hash = fleet.AdoptedHash(seen.Hash, runs, wanted)
	return seen, err
}

// hashed returns nil for a request that names something that is not there.
func hashed(ctx context.Context, region *cloud.Region, request fleet.Request) (*fleet.ResolvedVersions, error) {
	resolved, err := region.Resolve(ctx, request)
	if err == nil {
		resolved.Hashes, err = fleet.Hashes(request, resolved)
	}
	switch {
	case err == nil:
		return &resolved, nil
	case failure.Judge(err).Reason == core.ConfigUnresolved:
		return nil, nil
	}
	return nil, err
}

// AdoptFleet tags a fleet as an operation's own, with the hash of what it runs, and returns once that shows.
func (a *Activities) AdoptFleet(ctx context.Context, adopt fleet.AdoptRequest) (fleet.Observed, error) {
	seen, err := a.PreviewAdoption(ctx, adopt)
	if err != nil {
		return seen, err
	}
	region, tags := a.Account.Region(adopt.Region), a.tags(adopt.Name, cmp.Or(seen.Token, adopt.Token))
	if tags[observed.TagInstallation], err = a.installation(ctx); err != nil {
		return seen, err
	}
	shows := func(described observed.Fleet) bool {
		isOurs := observed.Tagged(described, a.Settings.Owner, adopt.Name) && described.Tags[observed.TagInstallation] == tags[observed.TagInstallation]
		return isOurs && described.Tags[observed.TagLaunch] != "" && described.Tags[observed.TagHash] == seen.Hash
	}
	if seen.Hash != "" {
		tags[observed.TagHash] = seen.Hash
	}
	for began, tagged := time.Now(), false; ; tagged = true {
		described, err := region.Fleet(ctx, adopt.ID)
		if err == nil {
			err = fleet.Adoptable(adopt.FleetRef, described, a.Settings.Owner).Err()
		}
		switch {
		case err != nil:
		case shows(*described):
			return fleet.Describe(*described), nil
		case !tagged:
			err = region.Tag(ctx, adopt.ID, tags)
		case time.Since(began) > a.Settings.AWS.ConsistencyWindow:
			err = core.Pendingf(core.FleetUnconfirmed, "EC2 does not show the new tags of %s", adopt.ID).Err()
		default:
			err = poll.Sleep(ctx, a.Settings.Poll.Active)
		}
		if err != nil {
			return fleet.Observed{}, err
		}
	}
}
