package demo

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const (
	oldImage, newImage, scarceImage    = "ami-0001", "ami-0002", "ami-0003"
	apply                              = "apply -f - --wait"
	exitFailed, exitHalted, exitGoesOn = 1, 3, 4
)

func renderFarm(image, readyWithin string) string {
	return fmt.Sprintf(`
kind: Fleet
name: render
region: %s
capacity: 2
spotFleet:
  IamFleetRole: arn:aws:iam::111122223333:role/spot-fleet
  LaunchSpecifications: [{ImageId: %s, InstanceType: c5.large}]
ready: {timeout: %s}
drain: {commands: [finish-frame]}
`, sandbox.Region, image, readyWithin)
}

// playFleet is the render farm whose spot plugin stayed gridlocked over a
// cancelled fleet, even after a fresh install, and never noticed a new AMI.
func (s *stage) playFleet(ctx context.Context) {
	s.specFile = "render.yaml"
	s.say("A render farm. Its account holds a cancelled fleet, which kept the old plugin gridlocked for days, and another team's fleet.")
	dead := s.cloud.AddSpotFleet(oldImage, 0, sandbox.Tags{"interlock:owner": s.settings.Owner, "interlock:name": "render"})
	s.cloud.CancelFleet(dead, true)
	foreign := s.cloud.AddSpotFleet(oldImage, 1, sandbox.Tags{"team": "compositing"})
	serving := func(image string) (id string) {
		live := slices.DeleteFunc(s.cloud.LiveFleets(), func(f sandbox.Fleet) bool { return f.ID == foreign })
		if len(live) == 1 && live[0].Launches[0].Image == image && len(s.cloud.Instances(live[0].ID)) == 2 && len(s.cloud.Instances("")) == 3 {
			return live[0].ID
		}
		return ""
	}
	s.install(ctx)
	s.run(ctx, 0, apply, renderFarm(oldImage, "1m"))
	first := serving(oldImage)
	s.check("neither the dead fleet nor the foreign one blocked the launch", first != "")

	s.say("Somebody cancels the fleet in the console.")
	if s.err == nil {
		s.cloud.CancelFleet(first, true)
	}
	s.await(ctx, func() bool { return len(s.cloud.LiveFleets()) > 1 })
	s.run(ctx, 0, "wait fleet/"+sandbox.Region+"/render", "")
	second := serving(oldImage)
	s.check("the cancelled fleet was launched again, unasked", second != "" && second != first)

	s.say("The AMI in the spec changes.")
	s.run(ctx, 0, apply, renderFarm(newImage, "1m"))
	third := serving(newImage)
	s.check("the new AMI replaced the fleet, and no old instance is left", third != "")

	s.say("The next AMI can get only one instance of two.")
	s.cloud.SetImage(scarceImage, sandbox.Image{Limited: true, Limit: 1})
	s.run(ctx, exitHalted, apply, renderFarm(scarceImage, "2s"))
	s.check("the replacement that never got ready was cleared away, and the old fleet kept", serving(newImage) == third)

	s.say("A fresh install: Temporal's database is gone, and the fleet is still there.")
	s.install(ctx)
	s.run(ctx, exitHalted, apply, renderFarm(newImage, "1m"))
	s.run(ctx, 0, apply+" --adopt", renderFarm(newImage, "1m"))
	s.check("the fresh install adopted the fleet, and launched no second one", serving(newImage) == third)

	terminated, undrained, touched := audit(s.cloud.Record(), foreign, dead)
	s.check(fmt.Sprintf("each of the %d instances terminated had finished its frame first", terminated), terminated == 3 && undrained == 0)
	s.check("no call changed a fleet that Interlock did not create", !touched)
}

// audit counts the instances that calls ended, and those of them whose command
// had not succeeded. It also tells whether a call changed one of the others' fleets.
func audit(record sandbox.Record, others ...string) (terminated, undrained int, touched bool) {
	drained := map[string]bool{}
	for _, change := range record.Changes {
		switch {
		case change.Command != nil:
			drained[change.Command.InstanceID] = change.Command.Status == "Success"
		case change.By == "":
		case change.Fleet != nil:
			touched = touched || slices.Contains(others, change.Fleet.ID)
		case change.Instance != nil && change.Instance.Ending != "":
			terminated++
			touched = touched || slices.Contains(others, change.Instance.FleetID)
			if !drained[change.Instance.ID] {
				undrained++
			}
		}
	}
	return terminated, undrained, touched
}
