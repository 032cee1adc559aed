package config

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// Egress is the way out that a subnet must have.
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
	// Timeout bounds the wait for egress and, separately, a fleet's wait for capacity that passes its
	// status checks. The default is 15m.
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

var servicePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,62}$`)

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
}
