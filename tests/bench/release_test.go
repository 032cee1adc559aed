package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// BenchmarkRelease gives 40 services a new image in one step. Their tasks start and stop at once.
func BenchmarkRelease(b *testing.B) {
	const services = 40
	c := newCloud(b)
	c.AddCluster(ecsCluster)
	var deploys []string
	for i := range services {
		name := fmt.Sprint("service-", i)
		before := c.AddTaskDefinition(sandbox.TaskDefinition{Family: name, Image: "app:1", CPU: 256, Memory: 512})
		c.AddService(sandbox.Service{Cluster: ecsCluster, Name: name, TaskDefinition: before, Desired: 3, Fargate: true})
		deploys = append(deploys, fmt.Sprintf(`{kind: Deploy, cluster: %s, service: %s, container: app, image: "app:2"}`, ecsCluster, name))
	}
	spec := filepath.Join(b.TempDir(), "release.yaml")
	const text = "{kind: Release, name: shop, version: 2, region: %s, steps: [{name: services, apply: [%s]}]}"
	require.NoError(b, os.WriteFile(spec, fmt.Appendf(nil, text, sandbox.Region, strings.Join(deploys, ", ")), 0o600))

	p := startInterlock(b, c)
	start := time.Now()
	p.command(b, "apply", "-f", spec, "--wait")
	end := time.Now()

	var operations []core.Summary
	require.NoError(b, json.Unmarshal(p.command(b, "status", "-o", "json"), &operations))
	operations = slices.DeleteFunc(operations, func(o core.Summary) bool { return o.Reason != core.Deployed })
	require.Len(b, operations, services)
	slowest := slices.MaxFunc(operations, func(a, b core.Summary) int { return a.Since.Compare(b.Since) })

	record := c.Record()
	var lastChange time.Time
	for _, change := range record.Changes {
		if change.Service != nil || change.Task != nil {
			lastChange = change.At
		}
	}
	throttled := slices.DeleteFunc(record.Calls, func(call sandbox.Call) bool { return call.Fault != sandbox.Throttled })
	runs, longest := p.runsOf(b, "release/"+sandbox.Region+"/shop")
	report(b, metrics{
		"total-s": end.Sub(start).Seconds(), "after-slowest-deploy-s": end.Sub(slowest.Since).Seconds(), "after-last-task-s": end.Sub(lastChange).Seconds(),
		"throttled": float64(len(throttled)), "runs": runs, "longest-run-events": longest,
	})
}
