package core

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// SignalAudit gives the Audit workflow a list of entries.
const SignalAudit = "record"

// AuditID is the id of the workflows that keep a task queue's audit log. Each run has a part of it.
func AuditID(taskQueue string) string { return "audit/" + taskQueue }

// Requester is who stands behind what an operation does. Temporal does not check either name.
type Requester struct {
	By         string `json:"requestedBy,omitempty"`
	ApprovedBy string `json:"approvedBy,omitempty"`
}

// Origin says which installation a message comes from. A part that is not known is empty.
type Origin struct {
	// Installation is the setting owner.
	Installation string `json:"installation,omitempty"`
	Account      string `json:"account,omitempty"`
	// Cluster is the name of the Kubernetes cluster, or else the UID of its kube-system namespace.
	Cluster string `json:"cluster,omitempty"`
}

func (o Origin) String() string {
	text := "installation " + o.Installation
	if o.Account != "" {
		text += ", account " + o.Account
	}
	if o.Cluster != "" {
		text += ", cluster " + o.Cluster
	}
	return text
}

// AuditEntry is one change, request or outcome in the audit log.
type AuditEntry struct {
	// ID is the same for an entry that was recorded twice.
	ID        string    `json:"id"`
	At        time.Time `json:"at"`
	Operation string    `json:"operation"`
	Type      EventType `json:"type"`
	// Phase is set for an outcome.
	Phase   Phase  `json:"phase,omitempty"`
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message"`
	// Why is the request or the notice that led to it.
	Why string `json:"why,omitempty"`
	Requester
	// Resources names an instance and its node, and the pods or tasks that moved.
	Resources []string   `json:"resources,omitempty"`
	Evidence  []Evidence `json:"evidence,omitempty"`
	// DryRun marks what a worker would have done, and did not.
	DryRun bool `json:"dryRun,omitempty"`
	Origin
}

// texts returns every field that may name a resource.
func (e AuditEntry) texts() []string {
	texts := append([]string{e.Operation, e.Message, e.Why}, e.Resources...)
	for _, evidence := range e.Evidence {
		texts = append(texts, evidence.Detail)
	}
	return texts
}

// Size is about the length of its JSON.
func (e AuditEntry) Size() int {
	const keys, perText = 300, 20
	size := keys + len(e.By) + len(e.ApprovedBy)
	for _, text := range e.texts() {
		size += len(text) + perText
	}
	return size
}

// Concerns reports whether the entry names a resource. The node web-1 is not web-10.
func (e AuditEntry) Concerns(resource string) bool {
	return slices.ContainsFunc(e.texts(), func(text string) bool { return hasName(text, resource) })
}

func hasName(text, name string) bool {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' }
	for from := 0; from < len(text); from++ {
		i := strings.Index(text[from:], name)
		if i < 0 {
			return false
		}
		from += i
		before, _ := utf8.DecodeLastRuneInString(text[:from])
		after, _ := utf8.DecodeRuneInString(text[from+len(name):])
		if !inName(before) && !inName(after) {
			return true
		}
	}
	return false
}

// LogFields are the keys and values of its line in a worker's log, whose message is its own.
func (e AuditEntry) LogFields() []any {
	fields := []any{"operation", e.Operation, "event", string(e.Type)}
	var proofs []string
	for _, evidence := range e.Evidence {
		proofs = append(proofs, string(evidence.Proof)+": "+evidence.Detail)
	}
	for _, field := range [][2]string{
		{"phase", string(e.Phase)}, {"reason", string(e.Reason)}, {"why", e.Why}, {"requestedBy", e.By}, {"approvedBy", e.ApprovedBy},
		{"resources", strings.Join(e.Resources, " ")}, {"proofs", strings.Join(proofs, "; ")},
	} {
		if field[1] != "" {
			fields = append(fields, field[0], field[1])
		}
	}
	if e.DryRun {
		fields = append(fields, "dryRun", true)
	}
	return fields
}

// AuditBatch returns as many of the first entries as one signal should carry, and at least one if there is any.
func AuditBatch(entries []AuditEntry) []AuditEntry {
	const most = 256 << 10
	size := 0
	for i, entry := range entries {
		size += entry.Size()
		if size > most && i > 0 {
			return entries[:i]
		}
	}
	return entries
}
