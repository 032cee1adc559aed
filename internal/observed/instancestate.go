package observed

import (
	"cmp"
	"time"
)

// StateUnknown stands for the state of an instance that EC2 says it does not know.
const StateUnknown = "unknown to EC2"

// InstanceState is how far an instance has got since it last started.
type InstanceState struct {
	Name     string    `json:"state"`
	Launched time.Time `json:"launched,omitzero"`
}

// Gone reports whether the instance is past saving.
func (s InstanceState) Gone() bool {
	return s.Name == "shutting-down" || s.Name == "terminated" || s.Name == StateUnknown
}

// Down reports whether it is gone, or may come back but runs nothing now.
func (s InstanceState) Down() bool { return s.Gone() || s.Name == "stopping" || s.Name == "stopped" }

// After reports whether s is later than other. A lagging read can show any earlier state.
func (s InstanceState) After(other InstanceState) bool {
	rank := func(s InstanceState) int {
		if s.Gone() {
			return 4
		}
		return map[string]int{"pending": 1, "running": 1, "stopping": 2, "stopped": 3}[s.Name]
	}
	switch {
	case other.Gone() || s.Name == "":
		return false
	case s.Gone():
		return true
	}
	return cmp.Or(s.Launched.Compare(other.Launched), rank(s)-rank(other)) > 0
}
