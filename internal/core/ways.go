package core

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
)

// The words that a suggested control has in place of what its sender must fill in.
const (
	NamePlaceholder   = "NAME"
	ReasonPlaceholder = "WHY"
)

// Way is a control as somebody sends it from the Web UI.
type Way struct {
	// Purpose completes a sentence that begins with "To".
	Purpose string
	Signal  string
	Payload Control
}

// Markdown says what to send, with a payload to paste. Its fields must hold no text from outside.
func (w Way) Markdown() string {
	w.Payload.By = NamePlaceholder
	payload, _ := json.Marshal(w.Payload) // It is plain data.
	return "send `" + w.Signal + "` with `" + string(payload) + "`"
}

var operationID = regexp.MustCompile(`^([a-z]+)/([\w.+-]+)(/[\w.+-]+){1,3}$`)

// IsOperationID reports whether a text has the form of an operation's id.
func IsOperationID(id string) bool {
	match := operationID.FindStringSubmatch(id)
	if match == nil {
		return false
	}
	isKind := func(kind string) bool { return strings.EqualFold(kind, match[1]) }
	// A ScaleDown has its Kubernetes namespace where the others have their region.
	return isKind(config.KindScaleDown) || slices.ContainsFunc(config.Kinds(), isKind) && config.IsRegion(match[2])
}
