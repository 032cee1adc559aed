package deploy

import (
	"path"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func edit(r rig.ServiceRig, edit func(*sandbox.Service)) {
	r.Cloud.EditService(rig.ServiceCluster, rig.ServiceName, edit)
}

// followAdvice runs the command that a halt suggests for allowing a step, and waits for the deploy to succeed.
func followAdvice(r rig.ServiceRig, status core.Status) {
	r.Helper()
	commands := rig.Captured("`interlock (retry [^`]* --allow [^`]*)`", status.Next)
	require.Len(r, commands, 1, status.Next)
	r.Interlock(0, strings.Fields(commands[0])...)
	r.Control(0, "wait")
}

// steps returns the hosts that were sent each kind of command, such as "kill i-0a1b".
func rungs(r rig.ServiceRig) (sent []string) {
	for _, command := range r.Cloud.Commands() {
		sent = append(sent, strings.Fields(command.Comment)[1]+" "+command.InstanceID)
	}
	return sent
}

// onFargate is a service of two tasks that needs no host.
func onFargate(r *rig.Rig) rig.ServiceRig {
	return r.WithService(0, sandbox.Service{Desired: 2, Fargate: true})
}

// beginSlowDeploy applies a spec with a new revision whose tasks never start, and returns that once it is being waited for.
func beginSlowDeploy(r rig.ServiceRig, spec rig.Spec) (revision string) {
	r.Helper()
	r.Cloud.SetContainerImage("slow", sandbox.ContainerImage{Hang: true})
	revision = r.Revision("slow", time.Second)
	r.Submit(spec.With("taskDefinition", revision))
	awaitServiceMessage(r, revision+" has 0 of")
	return revision
}

// deployAsAnotherTool returns once ECS has completed the deployment.
func deployAsAnotherTool(r rig.ServiceRig, revision string) {
	r.Helper()
	edit(r, func(s *sandbox.Service) { s.TaskDefinition = revision })
	r.Eventually("their deployment", func() bool { return len(r.Cloud.Service(rig.ServiceCluster, rig.ServiceName).Deployments) == 1 })
	r.Cloud.AgeAll()
}

// revisions returns a status's as "web:1 to web:2".
func revisions(r rig.ServiceRig, status core.Status) string {
	r.Helper()
	require.NotNil(r, status.Revisions)
	_, previous := path.Split(status.Revisions.Previous)
	return previous + " to " + path.Base(status.Revisions.Target)
}

func updates(r rig.ServiceRig) int { return r.Cloud.Record().Count("UpdateService") }
