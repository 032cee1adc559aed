package fleet

import (
	"time"

	"github.com/interlock-ops/interlock/internal/observed"
)

// Member is a fleet that an operation has launched, tried to launch, or adopted.
type Member struct {
	// Token is recorded before the launch. ID is empty until EC2 has answered.
	Token string `json:"token"`
	ID    string `json:"id,omitempty"`
	Hash  string `json:"hash,omitempty"`
	storedState

	// Launched is the target sent with Token, which every repeat must send again.
	Launched observed.Target `json:"launched"`
	// LaunchSent is set once a launch may have worked.
	LaunchSent bool `json:"tried,omitempty"`
	// Missed is since when EC2 has not listed it.
	Missed time.Time `json:"missed,omitzero"`
	// Templates is set if it has launch templates of its own.
	Templates bool `json:"templates,omitempty"`
	// Claimed is when it was adopted, or else tagged as this installation's after its launch.
	Claimed time.Time `json:"claimed,omitzero"`

	// Desired is from the latest observation, and Verified is how much of it has passed the gates.
	Desired  DesiredCapacity `json:"aim,omitzero"`
	Verified observed.Target `json:"verified,omitzero"`
	// Excluded are the capacity pools that EC2 has been told to leave out.
	Excluded *ExcludedPools `json:"detour,omitempty"`
	// Resize is the last modification that EC2 may have accepted.
	Resize *Resize `json:"resize,omitempty"`
	// TargetSeen is set while EC2 has shown the target that is asked for, so that any other is somebody else's doing.
	TargetSeen bool `json:"holds,omitempty"`

	// CancelTried is when a cancel may have been sent.
	CancelTried time.Time `json:"cancelTried,omitzero"`
	// PoolSize is the most instances it has had since its drains began.
	PoolSize int `json:"poolSize,omitempty"`
}

// MemberState is the part that a member plays for its operation.
// A member begins as Unproven or Candidate, becomes Active, and ends as Replaced or Cancelled.
type MemberState string

const (
	// MemberUnproven has yet to pass its gates, and there is no other fleet to fall back on.
	MemberUnproven MemberState = "Unproven"
	// MemberCandidate is to replace another fleet. It is discarded if it does not pass its gates.
	MemberCandidate MemberState = "Candidate"
	// MemberActive has had an instance pass the gates.
	MemberActive MemberState = "Active"
	// MemberReplaced is cancelled, and its instances are drained only while an active fleet covers for them.
	MemberReplaced MemberState = "Replaced"
	// MemberCancelled is cancelled with no successor, so all its instances are drained.
	MemberCancelled MemberState = "Cancelled"
)

// storedState is how running workflows store a MemberState. Only this file reads or writes its fields.
type storedState struct {
	Trial     bool `json:"trial,omitempty"`
	Proven    bool `json:"proven,omitempty"`
	Cancelled bool `json:"cancelled,omitempty"`
	Replaced  bool `json:"replaced,omitempty"`
}

// State returns the part that the member plays now.
func (m Member) State() MemberState {
	switch {
	case m.Cancelled && m.Replaced:
		return MemberReplaced
	case m.Cancelled:
		return MemberCancelled
	case m.Trial:
		return MemberCandidate
	case m.Proven:
		return MemberActive
	}
	return MemberUnproven
}

// IsCancelled reports whether a cancel is known to have worked, with or without a successor.
func (m Member) IsCancelled() bool { return m.Cancelled }

// HasSuccessor reports whether a cancel, even one whose reply was lost, was sent in favour of another fleet.
func (m Member) HasSuccessor() bool { return m.Replaced }

// MakeCandidate is for a new member that is launched beside a fleet which does the work.
func (m *Member) MakeCandidate() { m.Trial = true }

// StandAlone is for a member that has no other to fall back on. A candidate is then simply the fleet.
func (m *Member) StandAlone() { m.Trial = false }

// Activate records that some capacity has passed the gates.
func (m *Member) Activate(verified observed.Target) {
	m.Trial = false
	m.Proven = true
	m.Verified = verified
}

// SendCancel records a cancel that may have reached EC2.
func (m *Member) SendCancel(at time.Time, hasSuccessor bool) {
	m.CancelTried = at
	m.Replaced = hasSuccessor
}

// ConfirmCancel records that a cancel has worked.
func (m *Member) ConfirmCancel() { m.Cancelled = true }

// ForgetCancel records that the fleet is live, and so no cancel has reached EC2.
func (m *Member) ForgetCancel() {
	m.CancelTried = time.Time{}
	m.Replaced = false
}

// Is reports whether a fleet is this member's.
func (m Member) Is(fleet observed.Fleet) bool {
	if m.ID != "" {
		return m.ID == fleet.ID
	}
	return m.Token == fleet.Tags[observed.TagLaunch]
}

// Resize is a change of target, and when it was accepted.
type Resize struct {
	Target observed.Target `json:"target"`
	At     time.Time       `json:"at"`
}
