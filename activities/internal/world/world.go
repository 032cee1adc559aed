// Package world keeps a worker to the AWS account and the Kubernetes cluster that its
// task queue first worked with. "Not found" from any other would read as "gone".
package world

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Fact is one part of the world.
type Fact struct {
	temporal remote.Temporal
	// key names its record in Temporal, and noun is how a message calls it.
	key, noun string
	reason    core.Reason
	// setting, if it has the value pinned, replaces the record.
	setting, pinned string

	recorded  poll.Batched[string]
	confirmed atomic.Pointer[string]
	objection atomic.Pointer[core.Problem]
}

// Account is the fact of an account's id.
func Account(temporal remote.Temporal, pinned string) *Fact {
	f := &Fact{temporal: temporal, key: "aws-account", noun: "AWS account", reason: core.WrongAccount, setting: "aws.account", pinned: pinned}
	f.recorded.Read = f.record
	return f
}

// Cluster is the fact of the UID of a cluster's kube-system namespace.
func Cluster(temporal remote.Temporal, pinned string) *Fact {
	f := &Fact{temporal: temporal, key: "kubernetes-cluster", noun: "Kubernetes cluster", reason: core.WrongCluster, setting: "kubernetes.clusterUid", pinned: pinned}
	f.recorded.Read = f.record
	return f
}

// Check returns nil if what the worker has reached is what is on record. The first use records it.
func (f *Fact) Check(ctx context.Context, reached string) error {
	if confirmed := f.confirmed.Load(); confirmed != nil && *confirmed == reached {
		return nil
	}
	if f.pinned != "" && f.pinned != reached {
		return f.object("this worker has the %s %s, and its setting %s names %s", f.noun, reached, f.setting, f.pinned)
	}
	// Another worker may move the record, so a refusal is checked again now and then.
	recorded, err := f.recorded.Since(ctx, []string{reached}, time.Now().Add(-time.Second))
	if err != nil {
		return core.Pendingf(core.TemporalUnavailable, "Temporal does not say which %s is on record: %s", f.noun, core.OneLine(err.Error())).Err()
	}
	if recorded[reached] != reached {
		const message = "this worker has the %s %s, but its task queue belongs to %s, so it does nothing; to move on purpose, set %s to %[2]s"
		return f.object(message, f.noun, reached, recorded[reached], f.setting)
	}
	f.confirmed.Store(&reached)
	f.objection.Store(nil)
	return nil
}

// Value returns what is on record, or "" if nothing is or Temporal does not say. It is only for people to read.
func (f *Fact) Value(ctx context.Context) string {
	if confirmed := f.confirmed.Load(); confirmed != nil {
		return *confirmed
	}
	recorded, _ := f.temporal.Recorded(ctx, f.key)
	return recorded
}

// Objection returns the last refusal, unless a check has passed since. It makes no call.
func (f *Fact) Objection() error {
	if problem := f.objection.Load(); problem != nil {
		return problem
	}
	return nil
}

func (f *Fact) object(format string, args ...any) error {
	remedy := "Give the worker the right " + f.noun + ". To move on purpose, end the open operations and set `" + f.setting + "`."
	problem := &core.Problem{Verdict: core.Blockedf(f.reason, format, args...).WithRemedy(remedy)}
	f.objection.Store(problem)
	return problem
}

func (f *Fact) record(ctx context.Context, reached []string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	recorded := map[string]string{}
	for _, value := range reached {
		var err error
		if recorded[value], err = f.temporal.Record(ctx, f.key, value, f.pinned != ""); err != nil {
			return nil, err
		}
	}
	return recorded, nil
}
