package config

import "encoding/json"

// KindReady is the kind of a [Ready].
const KindReady = "Ready"

// Ready waits until subnets pass their gates. It changes nothing.
type Ready struct {
	Name      string   `json:"name"`
	Region    string   `json:"region"`
	SubnetIDs []string `json:"subnetIds"`
	Ready     Gates    `json:"ready,omitzero"`
}

// Kind returns [KindReady].
func (*Ready) Kind() string { return KindReady }

// ID returns ready/REGION/NAME.
func (r *Ready) ID() string { return "ready/" + r.Region + "/" + r.Name }

// Standing returns false: the operation ends once the gates pass.
func (*Ready) Standing() bool { return false }

// MarshalJSON encodes the spec with its kind.
func (r Ready) MarshalJSON() ([]byte, error) {
	type fields Ready
	return json.Marshal(struct {
		Kind string `json:"kind"`
		fields
	}{KindReady, fields(r)})
}
