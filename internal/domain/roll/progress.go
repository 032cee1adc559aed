package roll

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// progress is nil until a pass has begun.
func (p *planner) progress() *core.Progress {
	if p.Pass.Began.IsZero() {
		return nil
	}
	zones := map[string]core.ZoneProgress{}
	count := func(zone string, add func(*core.ZoneProgress)) {
		row := zones[zone]
		row.Zone = zone
		add(&row)
		zones[zone] = row
	}
	for zone, done := range p.Pass.Done {
		count(zone, func(row *core.ZoneProgress) { row.Done = done })
	}
	isActive := p.Batch != nil && !p.Batch.Began.IsZero() && p.Batch.Purpose != ToTrim && !p.Batch.Rolled
	for _, item := range p.Batch.items() {
		if isActive && item.Stage != Done {
			count(item.Zone, func(row *core.ZoneProgress) { row.Active++ })
		}
	}
	waiting := slices.DeleteFunc(p.candidates(), func(c candidate) bool { return isActive && slices.Contains(p.Batch.InstanceIDs(), c.ID) })
	for _, c := range waiting {
		count(c.Zone, func(row *core.ZoneProgress) { row.Left++ })
	}

	progress := &core.Progress{Zones: []core.ZoneProgress{}}
	for _, zone := range slices.Sorted(maps.Keys(zones)) {
		progress.Zones = append(progress.Zones, zones[zone])
	}
	batches := len(p.batches(waiting, p.Pass.Canary.Rolled))
	if isActive {
		batches++
	}
	progress.TimeLeft = p.timeLeft(batches)
	return progress
}

// timeLeft takes each batch to last as long as those so far. It knows nothing of windows or approvals.
func (p *planner) timeLeft(batches int) config.Duration {
	if p.Pass.Batches == 0 || batches == 0 || p.Ending != nil {
		return 0
	}
	left := p.Pass.Spent / time.Duration(p.Pass.Batches) * time.Duration(batches)
	if canary := p.Pass.Canary; *p.spec.Canary.Instances > 0 && !canary.Passed && !canary.Baked {
		left += time.Duration(p.spec.Canary.Bake)
		if !canary.BakingSince.IsZero() {
			left -= p.Clock.Now.Sub(canary.BakingSince).Truncate(time.Minute)
		}
	}
	if left > 2*time.Minute {
		return config.Duration(left.Round(time.Minute))
	}
	return config.Duration(max(left.Round(time.Second), time.Second))
}

// resources are the groups that the roll has changed, and the first instances of its batch.
func (p *planner) resources() (resources []core.Resource) {
	const mostShown = 10
	for _, known := range p.Record.Groups {
		if known.Surge != nil {
			resources = append(resources, core.Resource{Type: "autoScalingGroup", ID: known.Name, Role: "group", Detail: known.Surge.describe()})
		}
	}
	items := p.Batch.in(Waiting, Draining, Patching, Booting, Proving, Returning)
	for _, item := range items[:min(len(items), mostShown)] {
		detail := "in " + item.Zone
		if item.Successor != "" {
			detail += ", to be replaced by " + item.Successor
		}
		resources = append(resources, core.Resource{Type: "instance", ID: item.ID, Role: strings.ToLower(string(item.Stage)), Detail: detail})
	}
	return resources
}

func (s *Surge) describe() string {
	words := fmt.Sprintf("its size is %d", s.Size)
	if s.surplus() > 0 {
		words += fmt.Sprintf(", with %d more for the roll", s.surplus())
	}
	if s.RaisedMax() > s.Max {
		words += fmt.Sprintf("; its maximum is raised from %d to %d", s.Max, s.RaisedMax())
	}
	for _, process := range s.processes() {
		words += "; " + process + " is suspended"
	}
	return words
}
