package cloud

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Agents returns the ping status of those of the instances that SSM knows.
func (r *Region) Agents(ctx context.Context, instanceIDs []string) (map[string]string, error) {
	const perCall = 50
	pings := map[string]string{}
	for ids := range slices.Chunk(instanceIDs, perCall) {
		input := &ssm.DescribeInstanceInformationInput{
			MaxResults: aws.Int32(perCall), Filters: []types.InstanceInformationStringFilter{{Key: aws.String("InstanceIds"), Values: ids}},
		}
		agents, err := all(ctx, ssm.NewDescribeInstanceInformationPaginator(r.ssm, input),
			func(page *ssm.DescribeInstanceInformationOutput) []types.InstanceInformation {
				return page.InstanceInformationList
			})
		if err != nil {
			return nil, err
		}
		for _, agent := range agents {
			pings[aws.ToString(agent.InstanceId)] = string(agent.PingStatus)
		}
	}
	return pings, nil
}

const (
	// probeTimeout bounds one run of the probes.
	probeTimeout = 5 * time.Minute
	// probeMemory is how long a probe is remembered after it was sent. One that SSM never answered for is then sent again.
	probeMemory = probeTimeout + deliveryTimeout*time.Second
)

// prober is a worker's memory of its probes. They change nothing, so a worker that has lost it just sends them again.
type prober struct {
	mu     sync.Mutex
	probes map[probeKey]probe
}

// probeKey is one boot of one instance, and what is asked of it.
type probeKey struct{ instanceID, asked string }

type probe struct {
	// commandID is set while one is under way, and last is the latest to end.
	commandID   string
	last        *observed.Invocation
	sent, ended time.Time
}

func (p *prober) get(key probeKey) probe {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.probes[key]
}

func (p *prober) update(key probeKey, change func(*probe)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.probes[key]
	change(&known)
	p.probes[key] = known
}

func (p *prober) forgetOld() {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.probes, func(_ probeKey, known probe) bool { return time.Since(known.sent) > probeMemory })
}

// Probe returns the last probe to end on each instance, and sends another, after a pause, wherever none has passed.
func (r *Region) Probe(ctx context.Context, instances []observed.Instance, gates ready.InsideGates, pause time.Duration) (map[string]*observed.Invocation, error) {
	r.prober.forgetOld()
	keys, last := map[string]probeKey{}, map[string]*observed.Invocation{}
	underWay, due := map[string][]string{}, map[bool][]string{}
	for _, instance := range instances {
		keys[instance.ID] = probeKey{instance.ID, core.Digest(gates) + instance.Launched.String()}
		known := r.prober.get(keys[instance.ID])
		switch last[instance.ID] = known.last; {
		case known.commandID != "":
			underWay[known.commandID] = append(underWay[known.commandID], instance.ID)
		case known.last == nil || !known.last.Succeeded() && time.Since(known.ended) >= pause:
			due[instance.Windows] = append(due[instance.Windows], instance.ID)
		}
	}
	for commandID, ids := range underWay {
		invocations, err := r.Invocations(ctx, commandID)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if invocation := invocations[id]; invocation.Ended() {
				last[id] = &invocation
				r.prober.update(keys[id], func(p *probe) { p.commandID, p.last, p.ended = "", &invocation, time.Now() })
			}
		}
	}
	var failure error
	for windows, ids := range due {
		commandIDs, errs := r.Send(ctx, ids, Script{Text: script.Probe(gates, windows), Timeout: probeTimeout, Windows: windows, Marker: "interlock probe " + gates.Token})
		for id, err := range errs {
			if err == nil {
				r.prober.update(keys[id], func(p *probe) { p.commandID, p.sent = commandIDs[id], time.Now() })
			} else if !IsUnreachable(err) {
				failure = err
			}
		}
	}
	return last, failure
}
