package observed

import (
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// AnnotationVolumes says what becomes of claims: on a StatefulSet of all of them, and on a claim of that one.
const AnnotationVolumes = "interlock/volumes"

// SetName names a StatefulSet.
type SetName struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// SetOf returns the StatefulSet that a spec is about.
func SetOf(spec config.ScaleDown) SetName { return SetName{spec.Namespace, spec.StatefulSet} }

func (n SetName) String() string { return n.Namespace + "/" + n.Name }

// Pod names the pod of an ordinal.
func (n SetName) Pod(ordinal int) string { return fmt.Sprintf("%s-%d", n.Name, ordinal) }

// OperationID is the id of the set's ScaleDown.
func (n SetName) OperationID() string {
	return (&config.ScaleDown{Namespace: n.Namespace, StatefulSet: n.Name}).ID()
}

// SetRevision changes with each change of a StatefulSet's spec. It is zero for one that does not exist.
type SetRevision struct {
	UID        string `json:"uid,omitempty"`
	Generation int64  `json:"generation,omitempty"`
}

// StatefulSet is what one read of a StatefulSet shows.
type StatefulSet struct {
	SetName
	SetRevision
	Start    int `json:"start,omitempty"`
	Replicas int `json:"replicas"`
	// Manager is who set the replicas last, and ByHand whether that is one of kubectl's commands for people.
	Manager string `json:"manager,omitempty"`
	ByHand  bool   `json:"byHand,omitempty"`
	// AutoDeletes is set if Kubernetes itself deletes the claims on a scale-down.
	AutoDeletes bool `json:"autoDeletes,omitempty"`
	// Templates counts the claim templates.
	Templates int           `json:"templates"`
	Recipe    RecipeSummary `json:"recipe"`
	// Ordinals are, highest first, the last that the set has, and all others that are outside it or locked.
	Ordinals []Ordinal `json:"ordinals,omitempty"`
	// Ready and Endpoints are the first few of the set's Ready pods, and of the Service's ready endpoints.
	Ready     []string `json:"ready,omitempty"`
	Endpoints []string `json:"endpoints,omitempty"`
	// EndpointsFault says why those cannot be read. The rest is still enough to release a lock by.
	EndpointsFault string `json:"endpointsFault,omitempty"`
}

// Fingerprint implements core.Fingerprinted.
func (s StatefulSet) Fingerprint() core.Fingerprint { return core.Fingerprint{Facts: core.Digest(s)} }

// Has reports whether the set wants a pod with this ordinal.
func (s StatefulSet) Has(ordinal int) bool { return ordinal >= s.Start && ordinal <= s.Last() }

// Last is the ordinal that a scale-down stops first.
func (s StatefulSet) Last() int { return s.Start + s.Replicas - 1 }

// Ordinal returns what there is of an ordinal, which may be nothing.
func (s StatefulSet) Ordinal(number int) Ordinal {
	if i := slices.IndexFunc(s.Ordinals, func(o Ordinal) bool { return o.Number == number }); i >= 0 {
		return s.Ordinals[i]
	}
	return Ordinal{Number: number}
}

// RecipeSummary is what a workflow needs of a config.Recipe, wherever that came from.
type RecipeSummary struct {
	// Digest is empty if the recipe was to be in annotations, and there are none.
	Digest   string         `json:"digest,omitempty"`
	Service  string         `json:"service,omitempty"`
	Verifies bool           `json:"verifies,omitempty"`
	Volumes  config.Volumes `json:"volumes,omitempty"`
	// Hold is how long drained claims stay before they are deleted. It is zero unless the operation watches.
	Hold config.Duration `json:"hold,omitempty"`
	// Fault says why it cannot be used.
	Fault string `json:"fault,omitempty"`
}

// Ordinal is the claims of one place in a StatefulSet, and the pod that has its name.
type Ordinal struct {
	Number int     `json:"number"`
	Pod    *SetPod `json:"pod,omitempty"`
	// Claims have the set's names and its labels, and Unlabelled only the names.
	Claims     []Claim  `json:"claims,omitempty"`
	Unlabelled []string `json:"unlabelled,omitempty"`
}

// ClaimNames names the claims.
func (o Ordinal) ClaimNames() (names []string) {
	for _, claim := range o.Claims {
		names = append(names, claim.Name)
	}
	return names
}

// ClaimUIDs tell the claims from later ones of the same names.
func (o Ordinal) ClaimUIDs() (uids []string) {
	for _, claim := range o.Claims {
		uids = append(uids, claim.UID)
	}
	return uids
}

// Lock returns the lock that the ordinal's pod is, or nil.
func (o Ordinal) Lock() *Lock {
	if o.Pod == nil {
		return nil
	}
	return o.Pod.Lock
}

// Claim is a PersistentVolumeClaim.
type Claim struct {
	Name     string `json:"name"`
	UID      string `json:"uid"`
	Deleting bool   `json:"deleting,omitempty"`
	// Rival is another StatefulSet that it may belong to.
	Rival string `json:"rival,omitempty"`
	// User is a pod of another name that has it mounted, or has had it since the lock was taken.
	User string `json:"user,omitempty"`
	// ReleasedBy is the UID of the last lock pod to let go of it.
	ReleasedBy string `json:"releasedBy,omitempty"`
	// Retained is set if its AnnotationVolumes says to keep it.
	Retained bool `json:"retained,omitempty"`
	// Snapshot is the one taken under the present lock.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Snapshot is a VolumeSnapshot.
type Snapshot struct {
	Name  string `json:"name"`
	Ready bool   `json:"ready,omitempty"`
	Error string `json:"error,omitempty"`
}

// SetPod is a pod that has an ordinal's name.
type SetPod struct {
	UID string `json:"uid"`
	// Member is set for the StatefulSet's own pod, and Lock for one of Interlock's.
	Member   bool  `json:"member,omitempty"`
	Lock     *Lock `json:"lock,omitempty"`
	Deleting bool  `json:"deleting,omitempty"`
}

// Role is what a lock pod runs.
type Role string

// The roles.
const (
	RoleDrain  Role = "drain"
	RoleVerify Role = "verify"
)

// Ticket ties a lock pod to one attempt of one workflow, at one recipe and one set of claims.
type Ticket struct {
	Token   string `json:"token"`
	Attempt int    `json:"attempt"`
	Role    Role   `json:"role"`
}

// Lock is a drain or verify pod. While it has the ordinal's name, the StatefulSet cannot start a pod there.
type Lock struct {
	Ticket
	// Foreign is the installation that made it, if that is another.
	Foreign string `json:"foreign,omitempty"`
	// Pinned is set once a claim's deletion may be on its way. The pod then goes only by a release.
	Pinned bool `json:"pinned,omitempty"`
	// Passed is set if it exited 0 undisturbed, and Failed if it ended in any other way.
	Passed bool `json:"passed,omitempty"`
	Failed bool `json:"failed,omitempty"`
	// TimedOut is set if its node stopped it at its deadline.
	TimedOut bool `json:"timedOut,omitempty"`
	// Detail says how it stands, or how it ended.
	Detail string `json:"detail"`
}
