package fleet

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// farmBill is what one group, or the farm, did and used. Hours are simulated, and count each unit of capacity.
type farmBill struct {
	// busy is the hours of the attempts that finished. Ideal adds what keeping the group's min costs, whenever fewer ran.
	busy, ideal, used, onDemand float64
	// waits are from each task's submission to the attempt that finished.
	waits                       []minutes
	launched, terminated, taken int
}

func (b *farmBill) addTasks(tasks []farmTask, least int, during period) {
	running := map[minutes]int{}
	for _, task := range tasks {
		b.busy += float64(task.length) / float64(hour)
		b.waits = append(b.waits, task.started-task.submitted)
		for minute := range task.length {
			running[task.started+minute]++
		}
	}
	for minute := during.from; minute < during.until; minute++ {
		b.ideal += float64(max(running[minute], least)) / float64(hour)
	}
}

func (b *farmBill) addInstance(instance sandbox.Instance, hours float64) {
	b.launched++
	b.used += hours * instance.Weight
	if !instance.Spot {
		b.onDemand += hours * instance.Weight
	}
	switch instance.Ending {
	case sandbox.EndedByCall:
		b.terminated++
	case sandbox.Interrupted:
		b.taken++
	default:
	}
}

func (b *farmBill) String() string {
	slices.Sort(b.waits)
	wait := func(percent int) minutes { return b.waits[(len(b.waits)*percent+99)/100-1] }
	return fmt.Sprintf("%d\t%.0f\t%.0f\t%.0f\t%.2f\t%.0f\t%d\t%d\t%d\t%d\t%d\t%d\t",
		len(b.waits), b.busy, b.ideal, b.used, b.used/b.ideal, b.onDemand, wait(50), wait(95), wait(100), b.launched, b.terminated, b.taken)
}

// upTimes returns how long each instance of a record was pending or running.
func upTimes(record sandbox.Record, end time.Time) map[string]time.Duration {
	launched, up := map[string]time.Time{}, map[string]time.Duration{}
	for _, change := range record.Changes {
		instance := change.Instance
		if instance == nil {
			continue
		}
		if launched[instance.ID].IsZero() {
			launched[instance.ID], up[instance.ID] = change.At, end.Sub(change.At)
		}
		if !instance.Up() {
			up[instance.ID] = min(up[instance.ID], change.At.Sub(launched[instance.ID]))
		}
	}
	return up
}

// report is a table of the bills so far.
func (s *farmScheduler) report() string {
	defer s.lock()()
	during, record := period{s.clock.first, s.clock.now()}, s.cloud.Record()
	bills, total := map[string]*farmBill{}, new(farmBill)
	for _, group := range farmGroups {
		bills[group.name] = new(farmBill)
		bills[group.name].addTasks(s.queues[group.name].finished, group.min, during)
		total.addTasks(s.queues[group.name].finished, group.min, during)
	}
	for id, up := range upTimes(record, s.clock.timeOf(during.until)) {
		instance := s.cloud.Instance(id)
		bills[groupOf(s.cloud.Fleet(instance.FleetID))].addInstance(instance, s.clock.hours(up))
		total.addInstance(instance, s.clock.hours(up))
	}

	var text strings.Builder
	fmt.Fprintf(&text, "%.1f hours at %s a minute: %d fleets, %d resizes, %d tasks requeued. Hours count units of capacity, and waits are minutes.\n",
		float64(during.until-during.from)/float64(hour), s.clock.minute, len(s.cloud.Fleets()), record.Count("ModifySpotFleetRequest", "ModifyFleet"), s.requeued)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "group\ttasks\tbusy h\tideal h\tused h\tused/ideal\ton-demand h\twait p50\tp95\tmost\tlaunched\tterminated\tinterrupted\t")
	for _, group := range farmGroups {
		fmt.Fprintf(table, "%s\t%s\n", group.name, bills[group.name])
	}
	fmt.Fprintf(table, "all\t%s\n", total)
	_ = table.Flush() // A strings.Builder takes every write.
	return text.String()
}
