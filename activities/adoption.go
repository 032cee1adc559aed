package activities

import (
	"cmp"
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// ExportFleet reads what a spec needs to know of a live fleet.
func (f *Fleets) ExportFleet(ctx context.Context, ref model.FleetRef) (model.FleetExport, error) {
	fleet, request, err := f.account.Region(ref.Region).Export(ctx, ref.ID)
	return decide.Export(ref, fleet, request, f.settings.Owner), err
}

// FindNamedFleet returns the fleet that a spec's adoptFleet names, as Serving if it is to be adopted.
func (f *Fleets) FindNamedFleet(ctx context.Context, named model.NamedFleet) (model.Sighting, error) {
	region := f.account.Region(named.Region)
	fleet, err := region.Fleet(ctx, named.ID)
	if err != nil {
		return model.Sighting{}, err
	}
	if fleet == nil {
		if gone, err := region.FleetGone(ctx, named.ID); !gone {
			return model.Sighting{}, cmp.Or(err, model.Pendingf(model.FleetUnconfirmed, "EC2 does not show whether %s exists", named.ID).Err())
		}
	}
	listed, _, err := region.Fleets(ctx, time.Now())
	if err != nil {
		return model.Sighting{}, err
	}
	seen, verdict := decide.Named(named, fleet, listed, f.settings.Owner)
	return seen, verdict.Err()
}

// PreviewAdoption returns a fleet as AdoptFleet would, and changes nothing.
func (f *Fleets) PreviewAdoption(ctx context.Context, adopt model.AdoptFleet) (model.Sighting, error) {
	region := f.account.Region(adopt.Region)
	fleet, request, err := region.Export(ctx, adopt.ID)
	if err == nil {
		err = decide.Adoptable(adopt.FleetRef, fleet, f.settings.Owner).Err()
	}
	if err != nil {
		return model.Sighting{}, err
	}
	seen := decide.Describe(*fleet)
	if seen.Standing != model.Serving || adopt.Request.JSON() == nil {
		return seen, nil
	}
	wanted, err := hashed(ctx, region, adopt.Request)
	if err != nil || wanted.Match(seen.Hash) {
		return seen, err
	}
	runs, err := hashed(ctx, region, request)
	seen.Hash = decide.AdoptedHash(seen.Hash, runs, wanted)
	return seen, err
}

// hashed returns nil for a request that names something that is not there.
func hashed(ctx context.Context, region *cloud.Region, request model.FleetRequest) (*model.Pins, error) {
	pins, err := region.Resolve(ctx, request)
	if err == nil {
		pins.Hashes, err = decide.Hashes(request, pins)
	}
	switch {
	case err == nil:
		return &pins, nil
	case judge(err).Reason == model.ConfigUnresolved:
		return nil, nil
	}
	return nil, err
}

// AdoptFleet tags a fleet as an operation's own, with the hash of what it runs, and returns once that shows.
func (f *Fleets) AdoptFleet(ctx context.Context, adopt model.AdoptFleet) (model.Sighting, error) {
	seen, err := f.PreviewAdoption(ctx, adopt)
	if err != nil {
		return seen, err
	}
	region, tags := f.account.Region(adopt.Region), f.tags(adopt.Name, cmp.Or(seen.Token, adopt.Token))
	if seen.Hash != "" {
		tags[model.TagHash] = seen.Hash
	}
	for began, tagged := time.Now(), false; ; tagged = true {
		fleet, err := region.Fleet(ctx, adopt.ID)
		if err == nil {
			err = decide.Adoptable(adopt.FleetRef, fleet, f.settings.Owner).Err()
		}
		switch {
		case err != nil:
		case decide.Tagged(*fleet, f.settings.Owner, adopt.Name) && fleet.Tags[model.TagLaunch] != "" && fleet.Tags[model.TagHash] == seen.Hash:
			return decide.Describe(*fleet), nil
		case !tagged:
			err = region.Tag(ctx, adopt.ID, tags)
		case time.Since(began) > f.settings.AWS.ConsistencyWindow:
			err = model.Pendingf(model.FleetUnconfirmed, "EC2 does not show the new tags of %s", adopt.ID).Err()
		default:
			err = poll.Sleep(ctx, f.settings.Poll.Active)
		}
		if err != nil {
			return model.Sighting{}, err
		}
	}
}
