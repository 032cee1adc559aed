package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// Inside returns the gates that a spec asks to have checked through the agent.
func Inside(gates config.Gates, token string) model.InsideGates {
	inside := model.InsideGates{AllowDegraded: gates.AllowDegraded, Probes: gates.Probes}
	if gates.CloudInit != nil && *gates.CloudInit {
		inside.CloudInit = model.CloudInitRequired
	}
	if inside.Agent = gates.Agent || inside.CloudInit != "" || len(gates.Probes) > 0; inside.Agent {
		inside.Token = token
	}
	return inside
}

// InstanceGates is the question of a Ready for an instance.
func InstanceGates(region, instanceID string, gates config.Gates, token string) model.InstanceQuestion {
	gates = gates.WithDefaults()
	return model.InstanceQuestion{
		Region: region, InstanceID: instanceID, Egress: gates.Egress, Endpoints: gates.Endpoints, VolumeIDs: gates.VolumeIDs, Inside: Inside(gates, token),
	}
}

// MigrationGates always has the agent, and cloud-init wherever there is one, unless the spec says otherwise.
func MigrationGates(spec config.Migration, token string) model.InstanceQuestion {
	spec.Ready.Agent = true
	question := InstanceGates(spec.Region, spec.InstanceID, spec.Ready, token)
	if question.Tags = spec.Tags; spec.Ready.CloudInit == nil {
		question.Inside.CloudInit = model.CloudInitIfPresent
	}
	return question
}

// LessWaived leaves out of a question the gates that a person has waived.
func LessWaived(question model.InstanceQuestion) model.InstanceQuestion {
	for _, waiver := range question.Waivers {
		switch waiver.Proof {
		case model.ProofEgress:
			question.Egress = config.EgressNone
		case model.ProofCloudInit:
			question.Inside.CloudInit = ""
		case model.ProofProbes:
			question.Inside.Probes = nil
		default:
		}
	}
	return question
}

// Picked returns the one instance that a question is about, of those that EC2 lists for it.
func Picked(question model.InstanceQuestion, listed map[string]model.Instance) (model.Instance, model.Verdict) {
	if question.InstanceID != "" {
		if instance, found := listed[question.InstanceID]; found {
			return instance, model.Metf("")
		}
		return model.Instance{}, model.Pendingf(model.InstanceNotListed, "EC2 does not list %s in %s", question.InstanceID, question.Region).
			WithRemedy("Check the spec's `instanceId` and `region`.")
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(listed)), func(id string) bool { return listed[id].Gone() })
	switch len(ids) {
	case 0:
		return model.Instance{}, model.Pendingf(model.InstanceNotListed, "no instance in %s has those tags", question.Region).WithRemedy("Check the spec's `tags` and `region`.")
	case 1:
		return listed[ids[0]], model.Metf("")
	default:
		return model.Instance{}, model.Blockedf(model.InstanceAmbiguous, "%d instances have those tags: %s", len(ids), model.Some(ids)).
			WithRemedy("Give tags that only one has, or its `instanceId`.")
	}
}

// Working judges what EC2 itself knows: the instance runs, passes its status checks, and has its volumes.
func Working(instance model.Instance, volumeIDs []string) model.Verdict {
	const remedy = "Look at the instance in EC2."
	switch {
	case instance.Gone():
		return model.Blockedf(model.InstanceGone, "%s is %s", instance.ID, instance.State).WithRemedy("Apply the spec with another instance.")
	case instance.State != "running":
		return model.Pendingf(model.InstanceNotRunning, "%s is %s", instance.ID, instance.State).WithRemedy(remedy)
	case !instance.ChecksPassed:
		return model.Pendingf(model.ChecksPending, "%s does not pass its status checks yet", instance.ID).WithRemedy(remedy)
	}
	for _, id := range slices.Concat(slices.Sorted(maps.Keys(instance.Volumes)), volumeIDs) {
		if state := instance.Volumes[id]; state != "attached" {
			return model.Pendingf(model.VolumePending, "%s is not attached to %s: it is %s", id, instance.ID, cmp.Or(state, "not among its volumes")).WithRemedy(remedy)
		}
	}
	return model.Metf("%s is running, passes its status checks, and has %s attached", instance.ID, model.Count(len(instance.Volumes), "volume"))
}

// EgressOf is the egress gate's question for an instance that exists.
func EgressOf(question model.InstanceQuestion, instance model.Instance) model.EgressQuestion {
	return model.EgressQuestion{
		Region: question.Region, Egress: question.Egress, Endpoints: question.Endpoints,
		Placements: []model.Placement{{SubnetID: instance.SubnetID, PublicAddress: &instance.PublicAddress}},
	}
}

// AgentRemedy is for any halt on an agent that SSM cannot reach.
const AgentRemedy = "See that the instance runs the SSM agent, has an instance profile that allows it, and can reach SSM."

// AgentOnline judges an agent by its ping status, which is empty if it has not registered.
func AgentOnline(instanceID, ping string) model.Verdict {
	if ping == "Online" {
		return model.Metf("the SSM agent on %s is online", instanceID)
	}
	return model.Pendingf(model.AgentOffline, "the SSM agent on %s is not online: it is %s", instanceID, cmp.Or(ping, "not registered")).
		WithRemedy(AgentRemedy)
}

// NeedsProbe reports whether a script has to run on an instance to check its gates. If not, the verdict is final.
func NeedsProbe(instance model.Instance, gates model.InsideGates) (model.Verdict, bool) {
	if instance.Windows && gates.CloudInit == model.CloudInitRequired {
		return model.Blockedf(model.CloudInitAbsent, "%s runs Windows, which has no cloud-init", instance.ID).
			WithRemedy("Check the end of its setup with `ready.probes`.", model.ProofCloudInit), false
	}
	return model.Metf("nothing is asked"), len(gates.Probes) > 0 || gates.CloudInit != "" && !instance.Windows
}

// Probed judges the last probe to end on an instance, which is nil if none has.
func Probed(instance model.Instance, gates model.InsideGates, probe *model.Invocation) model.Verdict {
	var asked []string
	reason, proofs := model.ProbePending, []model.Proof{}
	if gates.CloudInit != "" && !instance.Windows {
		asked, reason, proofs = append(asked, "cloud-init"), model.CloudInitRunning, append(proofs, model.ProofCloudInit)
	}
	if len(gates.Probes) > 0 {
		asked, proofs = append(asked, "the probes"), append(proofs, model.ProofProbes)
	}
	what, id := strings.Join(asked, " and "), instance.ID
	if probe == nil {
		return model.Pendingf(reason, "%s has yet to answer about %s", id, what).WithRemedy("Look at its commands in SSM.", proofs...)
	}
	const readTheLog = "Read /var/log/cloud-init-output.log on the instance."
	said := model.Clip(model.OneLine(probe.Stdout), 400)
	switch code := probe.ExitCode; {
	case probe.Succeeded():
		return model.Metf("%s passed on %s (SSM command %s)", what, id, probe.CommandID)
	case code == model.ExitCloudInitRunning:
		return model.Pendingf(model.CloudInitRunning, "cloud-init has not finished on %s: %s", id, said).WithRemedy(readTheLog, model.ProofCloudInit)
	case code == model.ExitCloudInitFailed:
		return model.Blockedf(model.CloudInitFailed, "cloud-init failed on %s: %s", id, said).WithRemedy(readTheLog+" It does not run again, so replace the instance.", model.ProofCloudInit)
	case code == model.ExitCloudInitDegraded:
		return model.Blockedf(model.CloudInitFailed, "cloud-init finished on %s with recoverable errors: %s", id, said).
			WithRemedy(readTheLog+" If they do no harm, set `ready.allowDegraded`.", model.ProofCloudInit)
	case code == model.ExitCloudInitAbsent:
		return model.Blockedf(model.CloudInitAbsent, "cloud-init is missing or disabled on %s", id).WithRemedy("Leave `ready.cloudInit` out.", model.ProofCloudInit)
	case code == model.ExitProbeFailed:
		return model.Pendingf(model.ProbePending, "a probe fails on %s: %s", id, tail(probe.Stdout)).WithRemedy("Run the probes on the instance yourself.", model.ProofProbes)
	default:
		return model.Pendingf(reason, "the check of %s on %s %s: %s", what, id, howItEnded(*probe), said).WithRemedy("Look at its commands in SSM.", proofs...)
	}
}

// natStartup is about how long a new NAT gateway is pending.
const natStartup = 2 * time.Minute

// BlameNAT adds the likeliest cause to a failure of cloud-init: the instance booted before it had a way out.
func BlameNAT(verdict model.Verdict, instance model.Instance, network model.Network) model.Verdict {
	table, _ := routeTableOf(instance.VPCID, instance.SubnetID, network)
	route, _ := routeCovering(table, internet[0])
	i := slices.IndexFunc(network.NATs, func(nat model.NAT) bool { return nat.ID == route.Target })
	if verdict.Reason != model.CloudInitFailed || i < 0 || network.NATs[i].Created.IsZero() {
		return verdict
	}
	switch lead := network.NATs[i].Created.Sub(instance.Launched); {
	case lead > 0:
		verdict.Message += fmt.Sprintf("; the instance is %s older than its NAT gateway %s, so it booted with no way out", config.Duration(max(lead.Round(time.Second), time.Second)), route.Target)
	case lead > -natStartup:
		verdict.Message += fmt.Sprintf("; its NAT gateway %s was new when it booted, and may still have been pending", route.Target)
	default:
		return verdict
	}
	verdict.Remedy = "Replace the instance, and have the next one wait for a `Ready` of its subnet."
	return verdict
}

// Gate is one gate's verdict, under the name of its proof.
type Gate struct {
	Proof   model.Proof
	Verdict model.Verdict
}

// Readiness sums up an instance's gates. One that is hopeless comes before any that is merely shut.
func Readiness(instance model.Instance, gates []Gate, waivers []model.Waiver) model.Readiness {
	readiness := model.Readiness{Instance: model.ReadyInstance{ID: instance.ID, Windows: instance.Windows, VolumeIDs: slices.Sorted(maps.Keys(instance.Volumes))}}
	var verdicts []model.Verdict
	for _, gate := range gates {
		verdicts = append(verdicts, gate.Verdict)
	}
	if readiness.Verdict = Gravest(verdicts); readiness.State != model.Met {
		return readiness
	}
	readiness.Verdict = model.Metf("%s is ready", instance.ID)
	for _, gate := range gates {
		readiness.Evidence = append(readiness.Evidence, model.Evidence{Proof: gate.Proof, Detail: gate.Verdict.Message})
	}
	for _, waiver := range waivers {
		readiness.Evidence = append(readiness.Evidence, waiver.Evidence())
	}
	return readiness
}
