package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

var (
	wholeWeek  = flag.Bool("week", false, "run the farm for a whole week, which needs -timeout 30m")
	farmMinute = flag.Duration("minute", 0, "how long a minute of the farm takes; by default 50ms, or 100ms with -week")
	farmSeed   = flag.Uint64("farm-seed", 1, "decides the farm's jobs")
)

// timetable says when things happen to a farm. Each happens later if the one before it is not over.
type timetable struct {
	minute                 time.Duration
	open, shortage, outage period
	newImage, thirdImage   minutes
	// jobSize is the mean job, as a share of its group's max.
	jobSize float64
}

var (
	// fridayNight has a day, a night and a weekend too.
	fridayNight = timetable{
		minute: 50 * time.Millisecond, jobSize: 0.1, open: period{friday + 17*hour, saturday + hour},
		newImage: friday + 18*hour, shortage: period{friday + 19*hour, friday + 20*hour},
		outage: period{friday + 21*hour, friday + 23*hour}, thirdImage: friday + 23*hour + 30,
	}
	fullWeek = timetable{
		minute: 100 * time.Millisecond, jobSize: 0.3, open: period{monday, sunday + day},
		newImage: tuesday + 11*hour, shortage: period{wednesday + 10*hour, wednesday + 18*hour},
		outage: period{thursday + 13*hour, thursday + 17*hour}, thirdImage: friday + 15*hour,
	}
)

// A farm of six groups goes through all that can happen to one, in compressed time. The guarantees show that no busy instance was terminated.
func TestFarm(t *testing.T) {
	times := fridayNight
	if *wholeWeek {
		times = fullWeek
	}
	f := newFarmRig(t, times)
	f.roll(rig.OldImage)

	f.rushAt(times.newImage)
	f.roll(rig.NewImage)
	f.runOutOfSpot(times.shortage)
	f.awaitReplacements(rig.NewImage)
	f.loseDemand(times.outage)
	f.rushAt(times.thirdImage)
	f.roll(rig.ThirdImage)
	f.awaitReplacements(rig.ThirdImage)

	f.clock.sleepUntil(times.open.until)
	f.calmTheMarket()
	f.Eventually("every task to be done", func() bool { return f.scheduler.unfinished() == 0 })
	f.Eventually("every group to be at its min", func() bool { return f.runsOnly(rig.ThirdImage) && f.atRest() })
	t.Log(f.scheduler.report())
	f.requireSteadyWithoutLeaks()
}

// farmRig is an installation that serves a scheduler.
type farmRig struct {
	*rig.Rig
	clock     farmClock
	scheduler *farmScheduler
	demandURL string
}

func newFarmRig(t *testing.T, times timetable) farmRig {
	t.Helper()
	r := rig.NewIdle(t)
	clock := farmClock{minute: cmp.Or(*farmMinute, times.minute), first: times.open.from}
	r.Cloud.Tune(func(o *sandbox.Options) {
		o.PageSize, o.Linger, o.MaxVisibility = 1000, max(clock.compress(time.Hour), time.Minute), time.Second
		o.BootTime, o.FleetTime = clock.compress(90*time.Second), clock.compress(10*time.Second)
		o.ReadLag, o.CommandTime = clock.compress(5*time.Second), clock.compress(5*time.Second)
	})
	// The floors leave the machine time for anything but polls.
	usual := config.DefaultSettings().Poll
	r.Settings.Poll = config.PollSettings{
		Active: max(clock.compress(usual.Active), 50*time.Millisecond), Idle: max(clock.compress(usual.Idle), 100*time.Millisecond),
		Config: max(clock.compress(usual.Config), 5*time.Second), Sweep: max(clock.compress(usual.Sweep), 5*time.Second),
	}
	r.Settings.Interruptions.Queue = r.Cloud.QueueURL()
	r.Terms.Budget, r.Terms.Unnoticed = farmBudget, 10*time.Second
	r.StartWorker()

	clock.started = time.Now()
	scheduler := newFarmScheduler(r, clock, times, *farmSeed)
	endpoint := httptest.NewServer(scheduler)
	f := farmRig{r, clock, scheduler, endpoint.URL}
	r.ID = f.idOf(farmGroups[0])

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { scheduler.run(ctx) })
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.Try("", "status").Stdout)
		}
		stop()
		running.Wait()
		endpoint.Close()
		r.Terms.Forced, _ = scheduler.warnedInstances()
	})
	return f
}

func (f farmRig) idOf(group farmGroup) string { return "fleet/" + f.Region + "/" + group.name }

// roll applies a folder in which every group has an image.
func (f farmRig) roll(image string) {
	f.Helper()
	f.Cloud.AddTemplateVersion(image, sandbox.TemplateData{Image: image})
	folder := f.TempDir()
	for _, group := range farmGroups {
		text := group.spec(f.Rig, f.clock, f.demandURL, image).String()
		require.NoError(f, os.WriteFile(filepath.Join(folder, group.name+".yaml"), []byte(text), 0o600))
	}
	f.Interlock(0, "apply", "-f", folder)
}

// rushAt returns at a time, with work under way in every group.
func (f farmRig) rushAt(at minutes) {
	const lead = 20
	f.clock.sleepUntil(at - lead)
	f.scheduler.rush()
	f.clock.sleepUntil(f.clock.now() + lead)
}

// awaitReplacements keeps work in a group that still has an old fleet, which is kept until an instance of the new one has passed the gates.
func (f farmRig) awaitReplacements(image string) {
	f.Helper()
	f.Eventually("every group to run "+image, func() bool {
		for _, fleet := range f.Cloud.LiveFleets() {
			if fleet.Launches[0].Image != image {
				f.scheduler.occupy(groupOf(fleet))
			}
		}
		return f.runsOnly(image)
	})
}

// runOutOfSpot takes a group's instances, and lets it have no more but on-demand ones.
func (f farmRig) runOutOfSpot(during period) {
	f.Helper()
	exhaust := func(exhausted bool) {
		f.Cloud.Exhaust(scarceType, sandbox.PublicSubnet, exhausted)
		f.Cloud.Exhaust(scarceType, sandbox.OtherSubnet, exhausted)
	}
	f.clock.sleepUntil(during.from)
	exhaust(true)
	f.scheduler.reclaim(scarceGroup)
	f.Eventually("on-demand to stand in", func() bool {
		return slices.ContainsFunc(instancesByGroup(f.Cloud)[scarceGroup], func(i sandbox.Instance) bool { return !i.Spot && i.Passing() })
	})
	f.clock.sleepUntil(during.until)
	exhaust(false)
}

// calmTheMarket returns once no instance is about to be taken.
func (f farmRig) calmTheMarket() {
	f.Helper()
	f.scheduler.setCalm(true)
	f.Eventually("the last interruption", func() bool {
		_, pending := f.scheduler.warnedInstances()
		return !pending
	})
}

// loseDemand has the endpoint fail while the work first grows and then runs out. A warning rightly raises a target for a while, so none comes.
func (f farmRig) loseDemand(during period) {
	f.Helper()
	f.clock.sleepUntil(during.from)
	f.calmTheMarket()
	f.scheduler.setDown(true)
	f.Eventually("every size to be held", f.held)
	targets, terminations := f.targets(), f.Cloud.Record().Count("TerminateInstances")
	f.scheduler.rush()
	for until := f.clock.now() + during.until - during.from; f.clock.now() < until; time.Sleep(f.clock.minute) {
		require.Equal(f, targets, f.targets(), "targets in the outage")
	}
	assert.Equal(f, terminations, f.Cloud.Record().Count("TerminateInstances"), "terminations in the outage")
	assert.True(f, f.held(), "the sizes are still held")
	f.scheduler.setDown(false)
	f.scheduler.setCalm(false)
}

// targets returns what EC2 is asked for, by group.
func (f farmRig) targets() map[string]float64 {
	targets := map[string]float64{}
	for _, fleet := range f.Cloud.LiveFleets() {
		targets[groupOf(fleet)] += fleet.Target.Total()
	}
	return targets
}

// held reports whether every group holds its size, and EC2 has been told the last that was decided.
func (f farmRig) held() bool {
	f.Helper()
	return !slices.ContainsFunc(farmGroups, func(group farmGroup) bool {
		size := rig.Decode[core.Status](f, f.Interlock(0, "status", f.idOf(group), "-o", "json").Stdout).Size
		return size.Sizing != core.SizeHeld || float64(size.Target) != f.targets()[group.name]
	})
}

// runsOnly reports whether each group has one live fleet, which runs an image, and there is no instance outside those.
func (f farmRig) runsOnly(image string) bool {
	live := f.Cloud.LiveFleets()
	return len(live) == len(farmGroups) && len(f.targets()) == len(farmGroups) &&
		!slices.ContainsFunc(live, func(fleet sandbox.Fleet) bool { return fleet.Launches[0].Image != image }) &&
		!slices.ContainsFunc(f.Cloud.Instances(""), func(i sandbox.Instance) bool { return i.Image != image || !f.Cloud.Fleet(i.FleetID).Live() })
}

// atRest reports whether each group asks for its min and has just that, all of it spot.
func (f farmRig) atRest() bool {
	targets, instances := f.targets(), instancesByGroup(f.Cloud)
	return !slices.ContainsFunc(farmGroups, func(group farmGroup) bool {
		return targets[group.name] != float64(group.min) || len(instances[group.name]) != group.min ||
			slices.ContainsFunc(instances[group.name], func(i sandbox.Instance) bool { return !i.Spot })
	})
}

// requireSteadyWithoutLeaks reads the table of all groups, in which the other tests have rows too.
func (f farmRig) requireSteadyWithoutLeaks() {
	f.Helper()
	var want []core.Summary
	for _, group := range farmGroups {
		want = append(want, core.Summary{
			ID: f.idOf(group), Phase: core.Steady, Size: core.FleetSize{Sizing: core.SizedByDemand, Target: group.min, Ready: group.min},
		})
	}
	require.EventuallyWithT(f, func(c *assert.CollectT) {
		listing := f.Try("", "status", "-o", "json")
		var all, got []core.Summary
		require.NoError(c, json.Unmarshal([]byte(listing.Stdout), &all), listing.Stderr)
		for _, row := range all {
			assert.NotEqual(c, "Leak", row.Kind, row)
			if strings.HasPrefix(row.ID, "fleet/"+f.Region+"/") {
				assert.Equal(c, row.Size.Ready > 0, row.Size.Idle > 0, row)
				row.Size.Idle = 0 // It counts instances, and the rest counts their weights.
				got = append(got, core.Summary{ID: row.ID, Phase: row.Phase, Size: row.Size})
			}
		}
		assert.ElementsMatch(c, want, got)
		assert.Empty(c, listing.Stderr, "which would say that leaks were not checked")
	}, rig.Timeout, 100*time.Millisecond)
}
