package migration

import (
	"regexp"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// LogStream is where CloudWatch Logs has a container's output.
type LogStream struct {
	Region string `json:"region"`
	Group  string `json:"group"`
	Name   string `json:"name"`
}

// TaskLog is the end of a container's output. It only explains, and no verdict depends on it.
type TaskLog struct {
	Stream LogStream `json:"stream,omitzero"`
	Tail   string    `json:"tail,omitempty"`
	// Unread says why there is no tail, unless the container wrote nothing.
	Unread string `json:"unread,omitempty"`
}

// A task's secrets are unknown to the worker, so only their usual forms can be hidden.
var (
	passwordInURL = regexp.MustCompile(`(://[^\s/:@]*:)\S+@`)
	secretSetting = regexp.MustCompile(`(?i)((?:password|passwd|pwd|secret|token|(?:api|access|private)_?key)` +
		`(?:=|['"]\s*:\s*))(?:"[^"]*"|'[^']*'|\S+)`)
)

// colourCode may stand between a setting's name and its value.
var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// LogTail keeps as much of a container's lines as a message would show, without what may be a secret.
func LogTail(lines, secrets []string) string {
	text := colourCode.ReplaceAllString(strings.Join(lines, "\n"), "")
	text = core.RedactTail(text, secrets)
	text = passwordInURL.ReplaceAllString(text, "${1}[hidden]@")
	text = secretSetting.ReplaceAllString(text, "${1}[hidden]")
	return observed.Tail(text)
}

// Output is the end of what a run wrote, to follow a message.
func (r Run) Output() string {
	switch {
	case r.Invocation != nil:
		return observed.Output(*r.Invocation)
	case r.Log.Unread != "":
		return "; its log is not shown: " + r.Log.Unread
	case r.Log.Tail != "":
		return ": " + r.Log.Tail
	}
	return ""
}

// Resources names a run's task and its log stream, where the whole output is. A command has neither.
func (r Run) Resources() (resources []core.Resource) {
	if r.TaskARN != "" {
		resources = append(resources, core.Resource{Type: "task", ID: r.TaskARN, Role: "run"})
	}
	if stream := r.Log.Stream; stream.Name != "" {
		detail := "in the log group " + stream.Group + " in " + stream.Region
		resources = append(resources, core.Resource{Type: "log stream", ID: stream.Name, Role: "output", Detail: detail})
	}
	return resources
}
