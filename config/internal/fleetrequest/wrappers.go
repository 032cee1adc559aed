package fleetrequest

import "github.com/interlock-ops/interlock/config/internal/decode"

// unwrap returns the request inside a CloudFormation resource or its properties. For a file
// that holds no one request, it records a single fault that says what to do, and reports false.
func (c Context) unwrap(file decode.Value) (request decode.Value, ok bool) {
	const described = "is the description of a live fleet, and not a request; to make a spec of the fleet, type `interlock import fleet FLEET-ID`"
	for _, key := range []string{"SpotFleetRequestConfigs", "SpotFleetRequestId", "Fleets", "FleetId"} {
		if file.Get(key).Present() {
			file.Faultf(described)
			return file, false
		}
	}
	if file.Get("Resources").Present() {
		file.Faultf("is a whole CloudFormation template; give only the fleet's resource, with plain values in place of Ref and Fn::")
		return file, false
	}
	for _, key := range []string{"Properties", "SpotFleetRequestConfigData"} {
		if inner := file.Get(key); inner.Present() {
			file = inner
		}
	}
	if !c.Now.IsZero() {
		file.ForbidStackValues()
	}
	return file, true
}
