package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// BenchmarkOneWarning times an idle worker from a warning in the queue to the node's cordon.
func BenchmarkOneWarning(b *testing.B) {
	const (
		warnings = 200
		pause    = 300 * time.Millisecond
	)
	r := newRound(b, testbed.Kubernetes(b), warnings)
	r.warmUp(b, startInterlock(b, r.cloud, r.kubeconfig()))

	var latencies []time.Duration
	reads := 0
	for _, id := range r.instances {
		start := r.cloud.warn(id)
		cordoned, _ := r.await(b, start, id)
		latencies = append(latencies, cordoned)
		reads += r.cloud.readsBetween(b, start, start.Add(cordoned))
		time.Sleep(pause)
	}
	slices.Sort(latencies)
	report(b, metrics{
		"p50-ms": percentile(latencies, 50), "p99-ms": percentile(latencies, 99), "max-ms": percentile(latencies, 100),
		"reads-before-cordon": float64(reads) / warnings,
	})
}

// BenchmarkMixedMessages times the intake of a backlog, and the work that follows from it.
func BenchmarkMixedMessages(b *testing.B) {
	const (
		messages  = 15_000
		settleCap = 90 * time.Second
	)
	c := newCloud(b)
	spare, instances := c.addInstances(1)[0], c.addInstances(messages)
	p := startInterlock(b, c)
	p.warmUp(b, spare, func() {})

	bodies := make([]string, messages)
	for i, id := range instances {
		bodies[i] = mixedMessage(i, id)
	}
	start := c.enqueue(bodies)
	c.awaitEmptyQueue(b)
	deleted := time.Since(start)
	settled := p.awaitQuiet(b, start.Add(settleCap)).Sub(start)
	report(b, metrics{"deleted-s": deleted.Seconds(), "settled-s": settled.Seconds(), "peak-rss-MB": p.peakMB(b)})
}

// mixedMessage deals the kinds out in turn, so that most batches have several.
func mixedMessage(i int, id string) string {
	now := time.Now()
	switch {
	case i%100 == 99:
		whole := sandbox.SpotWarning(sandbox.Region, id, now)
		return whole[:len(whole)/2]
	case i%5 == 0:
		return sandbox.Rebalance(sandbox.Region, id, now)
	case i%5 == 1:
		return sandbox.StateChange(sandbox.Region, id, "stopping", now)
	case i%5 == 2:
		arn := fmt.Sprintf("arn:aws:health:%s::event/EC2/AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED/%d", sandbox.Region, i)
		window := now.AddDate(0, 0, 14)
		return sandbox.Maintenance(sandbox.Region, arn, "upcoming", now, window, time.Time{}, id)
	}
	return sandbox.SpotWarning(sandbox.Region, id, now)
}

// BenchmarkECSStorm warns every host of an ECS cluster at once.
func BenchmarkECSStorm(b *testing.B) {
	c := newCloud(b)
	spare, hosts := c.addHosts(1)[0], c.addHosts(*stormSize)
	startInterlock(b, c, "INTERLOCK_ECS_CLUSTERS="+ecsCluster).warmUp(b, spare, func() { c.awaitStopped(b, spare) })

	start := c.warn(hosts...)
	c.awaitStopped(b, hosts...)
	stopped := time.Since(start)
	ec2Reads, ecsReads := c.reads(b, start)
	report(b, metrics{"stopped-s": stopped.Seconds(), "ec2-reads/instance": ec2Reads / float64(len(hosts)), "ecs-reads/instance": ecsReads / float64(len(hosts))})
}

// metrics are figures by their units.
type metrics map[string]float64

func report(b *testing.B, figures metrics) {
	b.ReportMetric(0, "ns/op") // This hides it: it would time the setup too.
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
	}
}

// percentile is by nearest rank, in milliseconds.
func percentile(sorted []time.Duration, percent int) float64 {
	rank := (len(sorted)*percent + 99) / 100
	return sorted[rank-1].Seconds() * 1000
}
