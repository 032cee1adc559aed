package core

// Ref is how far one workflow of an operation has been followed, by a client or by a Release.
type Ref struct {
	ID    string `json:"id"`
	RunID string `json:"runId,omitempty"`
	// RequestID is that of the spec or the control. It is empty if nothing was sent.
	RequestID string `json:"requestId,omitempty"`
	// Accepted is set once the operation has taken the request.
	Accepted bool `json:"accepted,omitempty"`
	// Generation is the first whose outcome counts. With OwnSpec, a later one supersedes it.
	Generation int  `json:"generation,omitempty"`
	OwnSpec    bool `json:"ownSpec,omitempty"`
	// Seq is the last event that is not new.
	Seq int `json:"seq,omitempty"`
	// ReportedHalt is a halt that the follower knows of, and has chosen to wait out.
	ReportedHalt string `json:"reportedHalt,omitempty"`
}

// Accept takes in the receipt by which the operation has accepted the request.
func (r *Ref) Accept(receipt Receipt) {
	r.Accepted = true
	r.Generation = receipt.Generation
	r.Seq = receipt.Seq
}

// HasOutcome reports whether a status is the outcome of the request, which must have been accepted.
func (r Ref) HasOutcome(status Status) bool {
	switch {
	case r.SupersededBy(status), status.Phase.Closed():
		return true
	case status.Halt != nil && status.Halt.ID == r.ReportedHalt:
		return false
	default:
		return status.Phase.Settled() && status.ObservedGeneration >= r.Generation
	}
}

// SupersededBy reports whether a status is about a later spec than the one that was sent.
func (r Ref) SupersededBy(status Status) bool { return r.OwnSpec && status.Generation > r.Generation }
