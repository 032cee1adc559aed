package ready

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Inside returns the gates that a spec asks to have checked through the agent.
func Inside(gates config.Gates, token string) InsideGates {
	inside := InsideGates{AllowDegraded: gates.AllowDegraded, Probes: gates.Probes}
	if gates.CloudInit != nil && *gates.CloudInit {
		inside.CloudInit = CloudInitRequired
	}
	if inside.Agent = gates.Agent || inside.CloudInit != "" || len(gates.Probes) > 0; inside.Agent {
		inside.Token = token
	}
	return inside
}

// InstanceGates is the request of a Ready for an instance.
func InstanceGates(region, instanceID string, gates config.Gates, token string) InstanceRequest {
	gates = gates.WithDefaults()
	return InstanceRequest{
		Region: region, InstanceID: instanceID, Egress: gates.Egress, Endpoints: gates.Endpoints, VolumeIDs: gates.VolumeIDs, Inside: Inside(gates, token),
		Serving: gates.ChecksServing(),
	}
}

// MigrationGates always has the agent, and cloud-init wherever there is one, unless the spec says otherwise.
func MigrationGates(spec config.Migration, token string) InstanceRequest {
	spec.Ready.Agent = true
	request := InstanceGates(spec.Region, spec.InstanceID, spec.Ready, token)
	// What runs on the instance may be waiting for this very migration.
	request.Serving = request.Serving && spec.Ready.Serving != nil
	if request.Tags = spec.Tags; spec.Ready.CloudInit == nil {
		request.Inside.CloudInit = CloudInitIfPresent
	}
	return request
}

// LessWaived leaves out of a request the gates that a person has waived.
func LessWaived(request InstanceRequest) InstanceRequest {
	for _, waiver := range request.Waivers {
		switch waiver.Proof {
		case core.ProofEgress:
			request.Egress = config.EgressNone
		case core.ProofServing:
			request.Serving = false
		case core.ProofCloudInit:
			request.Inside.CloudInit = ""
		case core.ProofProbes:
			request.Inside.Probes = nil
		default:
		}
	}
	return request
}

// Picked returns the one instance that a request is about, of those that EC2 lists for it.
func Picked(request InstanceRequest, listed map[string]observed.Instance) (observed.Instance, core.Verdict) {
	if request.InstanceID != "" {
		if instance, found := listed[request.InstanceID]; found {
			return instance, core.Metf("")
		}
		return observed.Instance{}, core.Pendingf(core.InstanceNotListed, "EC2 does not list %s in %s", request.InstanceID, request.Region).
			WithRemedy("Check the spec's `instanceId` and `region`.")
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(listed)), func(id string) bool { return listed[id].Gone() })
	switch len(ids) {
	case 0:
		return observed.Instance{}, core.Pendingf(core.InstanceNotListed, "no instance in %s has those tags", request.Region).WithRemedy("Check the spec's `tags` and `region`.")
	case 1:
		return listed[ids[0]], core.Metf("")
	default:
		return observed.Instance{}, core.Blockedf(core.InstanceAmbiguous, "%d instances have those tags: %s", len(ids), core.Some(ids)).
			WithRemedy("Give tags that only one has, or its `instanceId`.")
	}
}

// Working judges an instance: it runs, passes its status checks, has no fault on record, and has its volumes.
func Working(instance observed.Instance, volumeIDs []string) core.Verdict {
	const remedy = "Look at the instance in EC2."
	switch {
	case instance.Gone():
		return core.Blockedf(core.InstanceGone, "%s is %s", instance.ID, instance.State).WithRemedy("Apply the spec with another instance.")
	case instance.State != "running":
		return core.Pendingf(core.InstanceNotRunning, "%s is %s", instance.ID, instance.State).WithRemedy(remedy)
	case !instance.ChecksPassed:
		return core.Pendingf(core.ChecksPending, "%s does not pass its status checks yet", instance.ID).WithRemedy(remedy)
	case instance.Fault != "":
		return core.Pendingf(core.NotServing, "%s %s", instance.ID, instance.Fault).WithRemedy("Look at the instance.")
	}
	for _, id := range slices.Concat(slices.Sorted(maps.Keys(instance.Volumes)), volumeIDs) {
		if state := instance.Volumes[id]; state != "attached" {
			return core.Pendingf(core.VolumePending, "%s is not attached to %s: it is %s", id, instance.ID, cmp.Or(state, "not among its volumes")).WithRemedy(remedy)
		}
	}
	return core.Metf("%s is running, passes its status checks, and has %s attached", instance.ID, core.Count(len(instance.Volumes), "volume"))
}

// EgressOf is the egress gate's request for an instance that exists.
func EgressOf(request InstanceRequest, instance observed.Instance) EgressRequest {
	return EgressRequest{
		Region: request.Region, Egress: request.Egress, Endpoints: request.Endpoints,
		Placements: []observed.Placement{{SubnetID: instance.SubnetID, PublicAddress: &instance.PublicAddress}},
	}
}

// AgentRemedy is for any halt on an agent that SSM cannot reach.
const AgentRemedy = "See that the instance runs the SSM agent, has an instance profile that allows it, and can reach SSM."

// AgentOnline judges an agent by its ping status, which is empty if it has not registered.
func AgentOnline(instanceID, ping string) core.Verdict {
	if ping == "Online" {
		return core.Metf("the SSM agent on %s is online", instanceID)
	}
	return core.Pendingf(core.AgentOffline, "the SSM agent on %s is not online: it is %s", instanceID, cmp.Or(ping, "not registered")).
		WithRemedy(AgentRemedy)
}

// NeedsProbe reports whether a script has to run on an instance to check its gates. If not, the verdict is final.
func NeedsProbe(instance observed.Instance, gates InsideGates) (core.Verdict, bool) {
	if instance.Windows && gates.CloudInit == CloudInitRequired {
		return core.Blockedf(core.CloudInitAbsent, "%s runs Windows, which has no cloud-init", instance.ID).
			WithRemedy("Check the end of its setup with `ready.probes`.", core.ProofCloudInit), false
	}
	return core.Metf("nothing is asked"), len(gates.Probes) > 0 || gates.CloudInit != "" && !instance.Windows
}

// Probed judges the last probe to end on an instance, which is nil if none has.
func Probed(instance observed.Instance, gates InsideGates, probe *observed.Invocation) core.Verdict {
	var asked []string
	reason, proofs := core.ProbePending, []core.Proof{}
	if gates.CloudInit != "" && !instance.Windows {
		asked, reason, proofs = append(asked, "cloud-init"), core.CloudInitRunning, append(proofs, core.ProofCloudInit)
	}
	if len(gates.Probes) > 0 {
		asked, proofs = append(asked, "the probes"), append(proofs, core.ProofProbes)
	}
	what, id := strings.Join(asked, " and "), instance.ID
	if probe == nil {
		return core.Pendingf(reason, "%s has yet to answer about %s", id, what).WithRemedy("Look at its commands in SSM.", proofs...)
	}
	const readTheLog = "Read /var/log/cloud-init-output.log on the instance."
	output := probe.Stdout + "\n" + probe.Stderr
	said := core.Clip(core.OneLine(output), 400)
	switch code := probe.ExitCode; {
	case probe.Succeeded():
		return core.Metf("%s passed on %s (SSM command %s)", what, id, probe.CommandID)
	case code == ExitCloudInitRunning:
		return core.Pendingf(core.CloudInitRunning, "cloud-init has not finished on %s: %s", id, said).WithRemedy(readTheLog, core.ProofCloudInit)
	case code == ExitCloudInitFailed:
		return core.Blockedf(core.CloudInitFailed, "cloud-init failed on %s: %s", id, said).WithRemedy(readTheLog+" It does not run again, so replace the instance.", core.ProofCloudInit)
	case code == ExitCloudInitDegraded:
		return core.Blockedf(core.CloudInitFailed, "cloud-init finished on %s with recoverable errors: %s", id, said).
			WithRemedy(readTheLog+" If they do no harm, set `ready.allowDegraded`.", core.ProofCloudInit)
	case code == ExitCloudInitAbsent:
		return core.Blockedf(core.CloudInitAbsent, "cloud-init is missing or disabled on %s", id).WithRemedy("Leave `ready.cloudInit` out.", core.ProofCloudInit)
	case code == ExitProbeFailed:
		return core.Pendingf(core.ProbePending, "a probe fails on %s: %s", id, observed.Tail(output)).WithRemedy("Run the probes on the instance yourself.", core.ProofProbes)
	default:
		return core.Pendingf(reason, "the check of %s on %s %s: %s", what, id, observed.HowItEnded(*probe), said).WithRemedy("Look at its commands in SSM.", proofs...)
	}
}

// natStartup is about how long a new NAT gateway is pending.
const natStartup = 2 * time.Minute

// BlameNAT adds the likeliest cause to a failure of cloud-init: the instance booted before it had egress.
func BlameNAT(verdict core.Verdict, instance observed.Instance, network observed.Network) core.Verdict {
	table, _ := routeTableOf(instance.VPCID, instance.SubnetID, network)
	route, _ := routeCovering(table, internet[0])
	i := slices.IndexFunc(network.NATs, func(nat observed.NAT) bool { return nat.ID == route.Target })
	if verdict.Reason != core.CloudInitFailed || i < 0 || network.NATs[i].Created.IsZero() {
		return verdict
	}
	switch lead := network.NATs[i].Created.Sub(instance.Launched); {
	case lead > 0:
		verdict.Message += fmt.Sprintf("; the instance is %s older than its NAT gateway %s, so it booted with no egress", config.Duration(max(lead.Round(time.Second), time.Second)), route.Target)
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
	Proof   core.Proof
	Verdict core.Verdict
}

// Judge sums up an instance's gates. One that is hopeless comes before any that is merely shut.
func Judge(instance observed.Instance, gates []Gate, waivers []core.Waiver) Readiness {
	readiness := Readiness{Instance: Instance{ID: instance.ID, Windows: instance.Windows, VolumeIDs: slices.Sorted(maps.Keys(instance.Volumes))}}
	var verdicts []core.Verdict
	for _, gate := range gates {
		verdicts = append(verdicts, gate.Verdict)
	}
	if readiness.Verdict = core.MostSevere(verdicts); readiness.State != core.Met {
		return readiness
	}
	readiness.Verdict = core.Metf("%s is ready", instance.ID)
	for _, gate := range gates {
		readiness.Evidence = append(readiness.Evidence, core.Evidence{Proof: gate.Proof, Detail: gate.Verdict.Message})
	}
	for _, waiver := range waivers {
		readiness.Evidence = append(readiness.Evidence, waiver.Evidence())
	}
	return readiness
}
