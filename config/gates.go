package config

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// Egress is the outbound access that a subnet must have.
type Egress string

// The ways out of a subnet.
const (
	EgressInternet  Egress = "internet"  // a working route to the internet
	EgressEndpoints Egress = "endpoints" // a VPC endpoint for each of Gates.Endpoints
	EgressNone      Egress = "none"      // nothing is required
)

// Gates are what must be seen working before anything depends on it.
type Gates struct {
	// Egress is EgressInternet by default.
	Egress Egress `json:"egress,omitempty"`
	// Endpoints are the short names of the services that EgressEndpoints requires. The default is
	// the three that the SSM agent needs.
	Endpoints []string `json:"endpoints,omitempty"`
	// VolumeIDs must be attached to the instance, as must any others that it lists.
	VolumeIDs []string `json:"volumeIds,omitempty"`
	// Agent asks that the SSM agent be online. CloudInit and Probes imply it, as does a Migration.
	Agent bool `json:"agent,omitempty"`
	// CloudInit asks that cloud-init have finished without error. If it is nil, a Migration asks that
	// of an instance that has cloud-init.
	CloudInit *bool `json:"cloudInit,omitempty"`
	// AllowDegraded accepts what cloud-init calls recoverable errors.
	AllowDegraded bool `json:"allowDegraded,omitempty"`
	// Probes are commands that must succeed on the instance. They run any number of times.
	Probes []string `json:"probes,omitempty"`
	// Serving asks that an instance work in its cluster and its load balancers, and a new fleet wherever the old one does.
	// If it is nil, a Fleet and a Ready ask that, and a Migration does not.
	Serving *bool `json:"serving,omitempty"`
	// Timeout bounds the wait for the gates. A fleet has it once for egress, and once for its capacity.
	// The default is 15m.
	Timeout Duration `json:"timeout,omitempty"`
}

// WithDefaults returns g with every unset field at its default.
func (g Gates) WithDefaults() Gates {
	g.Egress = cmp.Or(g.Egress, EgressInternet)
	if g.Egress == EgressEndpoints && len(g.Endpoints) == 0 {
		g.Endpoints = []string{"ssm", "ssmmessages", "ec2messages"}
	}
	g.Timeout = cmp.Or(g.Timeout, Duration(15*time.Minute))
	return g
}

// ChecksServing reports whether Serving is not turned off.
func (g Gates) ChecksServing() bool { return g.Serving == nil || *g.Serving }

var (
	servicePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,62}$`)
	volumePattern  = regexp.MustCompile(`^vol-[0-9a-z]{1,32}$`)
)

func (g Gates) check(v decode.Value) {
	v.Get("egress").OneOf(string(EgressInternet), string(EgressEndpoints), string(EgressNone))

	endpoints := v.Get("endpoints")
	if len(g.Endpoints) > 0 && (g.Egress == "" || g.Egress == EgressInternet || g.Egress == EgressNone) {
		endpoints.Faultf("applies only with egress: endpoints")
	}
	for _, item := range endpoints.Items() {
		if strings.HasPrefix(item.Text(), "com.amazonaws.") {
			item.Faultf("must be the service's short name, without com.amazonaws and the region")
		}
	}
	checkSet(endpoints, servicePattern, "the short name of a service, such as ssm or ecr.api")
	checkSet(v.Get("volumeIds"), volumePattern, "a volume id such as vol-0a1b2c3d")
	checkCommands(v.Get("probes"))
}

// forbid records the same fault for each of some fields that is present.
func forbid(v decode.Value, why string, keys ...string) {
	for _, key := range keys {
		if field := v.Get(key); field.Present() {
			field.Faultf("%s", why)
		}
	}
}
