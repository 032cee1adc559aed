package config

import (
	"cmp"
	"encoding/json"
	"regexp"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// KindDrain is the kind of a [Drain].
const KindDrain = "Drain"

// Then is what becomes of an instance once it is empty.
type Then string

// What may follow a drain.
const (
	ThenKeep      Then = "keep" // it runs on, out of service
	ThenTerminate Then = "terminate"
)

// Drain empties one instance.
type Drain struct {
	Region     string `json:"region"`
	InstanceID string `json:"instanceId"`
	// Then is ThenKeep by default.
	Then Then `json:"then,omitempty"`
	// Drain overrides the commands and the timeout of the instance's pool, and adds to what may be evicted.
	Drain DrainPolicy `json:"drain,omitzero"`
	// Follow asks for no drain. The operation shows one that something else began, and takes its controls.
	Follow bool `json:"follow,omitempty"`
}

// Kind returns [KindDrain].
func (*Drain) Kind() string { return KindDrain }

// ID returns drain/REGION/INSTANCE.
func (d *Drain) ID() string { return "drain/" + d.Region + "/" + d.InstanceID }

// LongRunning reports whether it follows a drain that nobody's pipeline is waiting for.
func (d *Drain) LongRunning() bool { return d.Follow }

// MarshalJSON encodes the spec with its kind.
func (d Drain) MarshalJSON() ([]byte, error) {
	type fields Drain
	return json.Marshal(struct {
		Kind string `json:"kind"`
		fields
	}{KindDrain, fields(d)})
}

var instancePattern = regexp.MustCompile(`^i-[0-9a-z]{1,32}$`)

// IsInstanceID reports whether text has the form of an EC2 instance's id.
func IsInstanceID(text string) bool { return instancePattern.MatchString(text) }

// IsRegion reports whether text has the form of an AWS region's name.
func IsRegion(text string) bool { return regionPattern.MatchString(text) }

func checkInstanceID(id decode.Value) {
	if id.Require() && !IsInstanceID(id.Text()) {
		id.Faultf("%.60q is not an instance id such as i-0a1b2c3d4e5f67890", id.Text())
	}
}

func (d *Drain) read(doc *specDocument) {
	doc.decode(d)
	d.Region = doc.region()
	checkInstanceID(doc.Get("instanceId"))
	doc.Get("then").OneOf(string(ThenKeep), string(ThenTerminate))
	d.Drain.checkOverride(doc.Get("drain"))
	if d.Follow {
		forbid(doc.Value, "does not apply with follow, which asks for no drain", "then", "drain")
	}
}

func (d *Drain) within(l Limits) error {
	return cmp.Or(l.Region(d.Region), l.Commands(d.Drain.Commands))
}
