package drain

import (
	"fmt"
	"strings"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// details is a shard as the Web UI shows it.
func (s *Shard) details() string {
	const shown = 50
	var lines []string
	for _, d := range s.Drains {
		if d.Stage != model.StageDone {
			lines = append(lines, fmt.Sprintf("- **%s** %s, for `%s`. %s",
				d.Stage, op.Escape(d.InstanceID), s.cause(d).Fleet.OperationID(), op.Escape(d.Verdict.Message)))
		}
	}
	return fmt.Sprintf("## %s draining\n\nEach is controlled through its operation.\n\n%s",
		model.Count(len(lines), "instance"), strings.Join(lines[:min(len(lines), shown)], "\n"))
}
