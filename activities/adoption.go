package activities

import (
	"cmp"
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// AdoptFleet tags a fleet as an operation's own, and returns once that shows.
func (f *Fleets) AdoptFleet(ctx context.Context, adopt model.AdoptFleet) (model.Sighting, error) {
	region := f.account.Region(adopt.Region)
	for began, tagged := time.Now(), false; ; tagged = true {
		fleet, err := region.Fleet(ctx, adopt.ID)
		if err != nil {
			return model.Sighting{}, err
		}
		if err := decide.Adoptable(adopt.FleetRef, fleet, f.settings.Owner).Err(); err != nil {
			return model.Sighting{}, err
		}
		switch {
		case decide.Tagged(*fleet, f.settings.Owner, adopt.Name) && fleet.Tags[model.TagLaunch] != "":
			return decide.Describe(*fleet), nil
		case !tagged:
			err = region.Tag(ctx, adopt.ID, f.tags(adopt.Name, cmp.Or(fleet.Tags[model.TagLaunch], adopt.Token)))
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
