package sandbox

import (
	"fmt"
	"slices"
	"time"
)

// supply is what decides whether a fleet gets the instances that it wants.
type supply struct {
	exhausted map[pool]bool
	// up counts against the quota, and overQuota holds the fleets that wait for it to fall.
	up        int
	overQuota []string
	// complained holds when a fleet's history was last told of each trouble.
	complained map[complaint]time.Time
}

// pool is the spot capacity of one type in one zone.
type pool struct{ instanceType, zone string }

type complaint struct{ fleetID, description string }

func newSupply() supply {
	return supply{exhausted: map[pool]bool{}, complained: map[complaint]time.Time{}}
}

// track follows an instance's change.
func (s *supply) track(earlier, now Instance) {
	if earlier.Up() {
		s.up--
	}
	if now.Up() {
		s.up++
	}
}

// Exhaust empties, or refills, the spot pool of a type in a subnet's zone. With no type, it does so for every one.
func (c *Cloud) Exhaust(instanceType, subnetID string, exhausted bool) {
	defer c.lock()()
	c.supply.exhausted[pool{instanceType, zoneOf(subnetID)}] = exhausted
	c.stir(c.fleets.ids)
}

func (c *Cloud) stir(fleetIDs []string) {
	for _, id := range fleetIDs {
		c.stirredFleets.add(c.now, id)
	}
}

func (c *Cloud) atQuota() bool {
	return c.options.InstanceQuota > 0 && c.supply.up >= c.options.InstanceQuota
}

// offerRoom lets the fleets that the quota stopped go on, the longest waiting first.
func (c *Cloud) offerRoom() {
	if !c.atQuota() {
		c.stir(c.supply.overQuota)
		c.supply.overQuota = nil
	}
}

const noSpotCapacity = "There is no Spot capacity available that matches your request."

// maintain launches instances until each market has its target, going round the launches.
func (c *Cloud) maintain(fleet Fleet, members []Instance) {
	n := len(members)
	have := fulfilled(slices.DeleteFunc(members, func(i Instance) bool { return i.Marked && fleet.Rebalances }))
	for _, spot := range []bool{false, true} {
		for ; *have.market(spot) < *fleet.Target.market(spot); n++ {
			if c.atQuota() {
				c.complain(fleet, "error", "spotInstanceCountLimitExceeded", "Max spot instance count exceeded")
				if !slices.Contains(c.supply.overQuota, fleet.ID) {
					c.supply.overQuota = append(c.supply.overQuota, fleet.ID)
				}
				return
			}
			launch, subnet, found := c.nextLaunch(fleet, n, spot)
			if !found {
				return
			}
			if image := c.images[launch.Image]; image.Limited && n >= image.Limit {
				c.tell(fleet, "information", "launchSpecUnusable", fmt.Sprintf("%s, %s: %s", launch.InstanceType, launch.Image, noSpotCapacity))
				return
			}
			have.count(c.launch(fleet, launch, subnet, spot))
		}
	}
}

// nextLaunch returns the first launch from the nth on that has capacity in one of its subnets.
func (c *Cloud) nextLaunch(fleet Fleet, n int, spot bool) (launch Launch, subnet string, found bool) {
	for i := range fleet.Launches {
		launch = fleet.Launches[(n+i)%len(fleet.Launches)]
		for _, subnet := range launch.subnets() {
			zone := zoneOf(subnet)
			if !spot || !c.supply.exhausted[pool{launch.InstanceType, zone}] && !c.supply.exhausted[pool{"", zone}] {
				return launch, subnet, true
			}
			c.complain(fleet, "information", "launchSpecUnusable", fmt.Sprintf("%s, %s, Linux/UNIX, %s, %s", launch.InstanceType, launch.Image, zone, noSpotCapacity))
		}
	}
	return Launch{}, "", false
}

// complain adds a trouble to a fleet's history, unless it did so lately, and has the fleet try again later.
func (c *Cloud) complain(fleet Fleet, eventType, subType, description string) {
	pause := max(time.Second, 10*c.options.FleetTime)
	if key := (complaint{fleet.ID, description}); c.now.Sub(c.supply.complained[key]) >= pause {
		c.supply.complained[key] = c.now
		c.history[fleet.ID] = append(c.history[fleet.ID], fleetEvent{c.now.UTC(), eventType, subType, description})
		c.stirredFleets.add(c.now.Add(pause), fleet.ID)
	}
}
