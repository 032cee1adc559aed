package config

import (
	"bytes"

	"github.com/interlock-ops/interlock/config/internal/document"
)

// Parse reads a workflow's argument, or the payload of an apply signal, by the same rules as [Load].
// It is deterministic and opens no file, so a workflow may call it. The top-level requestId, requestedBy and approvedBy are dropped.
//
// The spec must be of the given kind, and need not say so; an empty kind accepts any. The error, if
// any, is [Faults].
func Parse(data []byte, kind, defaultRegion string) (Spec, error) {
	nodes, faults := document.Read("", bytes.NewReader(data))
	switch {
	case len(faults) > 0:
		return nil, faultsOf(faults)
	case len(nodes) == 0:
		return nil, Faults{{Message: "a spec is required"}}
	case len(nodes) > 1:
		return nil, faultsOf([]document.Fault{{Position: nodes[1].Position, Message: "only one spec is allowed here"}})
	}
	doc := newSpecDocument(nodes[0], origin{kind: kind, region: defaultRegion, payload: true})
	spec := doc.spec()
	if faults := doc.found.report.Faults(); len(faults) > 0 {
		return nil, faultsOf(faults)
	}
	return spec, nil
}
