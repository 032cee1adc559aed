package cloud

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Offers lists the overrides of a request's launch templates in order. A template without any is one offer.
func (r *Region) Offers(ctx context.Context, request fleet.Request) (offers []fleet.Offer, err error) {
	configs, err := templateConfigs[struct{ Overrides []override }](request.JSON())
	if err != nil {
		return nil, err
	}
	for _, config := range configs {
		if len(config.Overrides) == 0 {
			config.Overrides = []override{{}}
		}
		for _, o := range config.Overrides {
			offer := fleet.Offer{Weight: weightOf(o.InstanceType, o.SubnetID, o.WeightedCapacity), Zones: subnetList(&o.AvailabilityZone)}
			for _, subnet := range offer.SubnetIDs {
				zone, err := r.zoneOf(ctx, subnet)
				if err != nil {
					return nil, err
				}
				offer.Zones = append(offer.Zones, zone)
			}
			offers = append(offers, offer)
		}
	}
	return offers, nil
}

// zoneOf returns "" for a subnet that EC2 does not list.
func (r *Region) zoneOf(ctx context.Context, subnetID string) (string, error) {
	if zone, known := r.zones.Load(subnetID); known {
		return zone.(string), nil
	}
	subnets, err := r.subnets(ctx, []observed.Placement{{SubnetID: subnetID}})
	if err != nil || len(subnets) == 0 {
		return "", err
	}
	r.zones.Store(subnetID, subnets[0].Zone)
	return subnets[0].Zone, nil
}

// templateConfigs reads those of a request, which may be nil, in the form that some call takes.
func templateConfigs[Config any](request []byte) ([]Config, error) {
	var fields struct{ LaunchTemplateConfigs []Config }
	if request == nil {
		return nil, nil
	}
	if err := json.Unmarshal(request, &fields); err != nil {
		return nil, fmt.Errorf("read the request: %w", err)
	}
	return fields.LaunchTemplateConfigs, nil
}
