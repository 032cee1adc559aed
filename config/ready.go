package config

import (
	"cmp"
	"encoding/json"
	"regexp"
)

// KindReady is the kind of a [Ready].
const KindReady = "Ready"

// Ready waits until subnets, or one instance, pass their gates. It changes nothing.
type Ready struct {
	Name       string   `json:"name"`
	Region     string   `json:"region"`
	SubnetIDs  []string `json:"subnetIds,omitempty"`
	InstanceID string   `json:"instanceId,omitempty"`
	Ready      Gates    `json:"ready,omitzero"`
}

// Kind returns [KindReady].
func (*Ready) Kind() string { return KindReady }

// ID returns ready/REGION/NAME.
func (r *Ready) ID() string { return "ready/" + r.Region + "/" + r.Name }

// LongRunning returns false: the operation ends once the gates pass.
func (*Ready) LongRunning() bool { return false }

// MarshalJSON encodes the spec with its kind.
func (r Ready) MarshalJSON() ([]byte, error) {
	type fields Ready
	return json.Marshal(struct {
		Kind string `json:"kind"`
		fields
	}{KindReady, fields(r)})
}

// maxSubnets is how many values one EC2 filter takes.
const maxSubnets = 200

var subnetPattern = regexp.MustCompile(`^subnet-[0-9a-z-]{1,64}$`)

func (r *Ready) read(doc *specDocument) {
	doc.decode(r)
	checkName(doc.Get("name"))
	r.Region = doc.region()
	r.Ready.check(doc.Get("ready"))

	if id := doc.Get("instanceId"); id.Present() {
		checkInstanceID(id)
		forbid(doc.Value, "does not apply with instanceId; give one of the two", "subnetIds")
		return
	}
	forbid(doc.Get("ready"), "applies only with instanceId", "volumeIds", "agent", "cloudInit", "allowDegraded", "probes", "serving")
	subnets := doc.Get("subnetIds")
	if n := len(r.SubnetIDs); n == 0 || n > maxSubnets {
		subnets.Faultf("must list from 1 to %d subnets, not %d", maxSubnets, n)
	}
	checkSet(subnets, subnetPattern, "a subnet id such as subnet-0a1b2c3d")
}

func (r *Ready) within(l Limits) error { return cmp.Or(l.Region(r.Region), l.Commands(r.Ready.Probes)) }
