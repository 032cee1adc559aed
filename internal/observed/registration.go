package observed

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// ClassicPrefix starts the Group of a registration in a Classic Load Balancer, whose name follows.
const ClassicPrefix = "classic/"

// Registration is a target of a target group, or an instance of a Classic Load Balancer.
type Registration struct {
	Group string `json:"group"`
	// Address is set for a target that is registered by IP.
	Address string `json:"address,omitempty"`
	Port    int    `json:"port"`
	// Draining is set once it has been deregistered. On a drain's record, somebody else had done that.
	Draining bool `json:"draining,omitempty"`
	// Delegated is set if the address is a pod's or a task's, whose controller registers it.
	Delegated bool `json:"delegated,omitempty"`

	// Unwell is set if it fails its health checks, or has yet to pass them.
	Unwell bool `json:"-"`
}

// Ours reports whether it is for a drain to deregister, and to register again.
func (r Registration) Ours() bool { return !r.Draining && !r.Delegated }

// Compare orders registrations, and returns 0 for two of the same target.
func (r Registration) Compare(other Registration) int {
	return cmp.Or(cmp.Compare(r.Group, other.Group), cmp.Compare(r.Address, other.Address), cmp.Compare(r.Port, other.Port))
}

// GroupName is the name of the load balancer, or the one in a target group's ARN, which ends in NAME/ID.
func (r Registration) GroupName() string {
	if name, classic := strings.CutPrefix(r.Group, ClassicPrefix); classic {
		return name
	}
	return path.Base(path.Dir(r.Group))
}

// Where says which part of an instance is registered.
func (r Registration) Where() string {
	switch {
	case strings.HasPrefix(r.Group, ClassicPrefix):
		return "the instance"
	case r.Address != "":
		return fmt.Sprintf("port %d of %s", r.Port, r.Address)
	}
	return fmt.Sprint("port ", r.Port)
}

func (r Registration) String() string { return r.GroupName() + " (" + r.Where() + ")" }
