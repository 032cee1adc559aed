package demo

import (
	"context"
	"fmt"
	"maps"
)

func brokersToZero(drainImage string) string {
	return fmt.Sprintf(`
kind: ScaleDown
namespace: %s
statefulSet: %s
replicas: 0
drainPod: {containers: [{name: drain, image: %q}]}
verifyPod: {containers: [{name: verify, image: %q}]}
volumes: delete
attempts: 1
`, brokerNamespace, brokerSet, drainImage, verifier)
}

// playScaleDown is the drain script whose failure was swallowed, after which a controller deleted both volumes.
func (s *stage) playScaleDown(ctx context.Context) {
	cluster := newBrokers(2, 100)
	s.cluster, s.specFile = cluster, "brokers.yaml"
	s.say("Two brokers hold 100 messages each, and go to 0 replicas. The drain script finds no endpoint, says so, and exits 0.")
	s.install(ctx)
	s.run(ctx, exitHalted, apply, brokersToZero(brokenDrain))
	s.check("a drain that exited 0 and moved nothing cost neither volume", maps.Equal(cluster.stored(), map[string]int{"data-broker-0": 100, "data-broker-1": 100}))

	s.say("The script is fixed.")
	s.run(ctx, 0, apply, brokersToZero(goodDrain))
	s.check("only the volume that was verified empty went, and the last one holds all 200 messages", maps.Equal(cluster.stored(), map[string]int{"data-broker-0": 200}))
}
