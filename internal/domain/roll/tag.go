package roll

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Tag is what a roll writes on a group before it changes anything else. It outlives the workflow, and is also the lock on the group.
type Tag struct {
	Owner string `json:"owner"`
	// Roll is the roll's name.
	Roll string `json:"roll"`
	// Size is the desired capacity that the group's owner wants, and Ceiling the most that the roll has asked for since.
	Size    int `json:"size"`
	Ceiling int `json:"ceiling"`
	// Max is the owner's maximum size.
	Max int `json:"max"`
	// Suspended is the process that the roll has suspended, if any.
	Suspended string `json:"suspended,omitempty"`
	// StopsLaunches is set while it has suspended Launch as well.
	StopsLaunches bool `json:"stopsLaunches,omitempty"`
}

const (
	tagFormat = "owner=%s roll=%s size=%d ceiling=%d max=%d suspended=%s"
	noProcess = "none"
)

func (t Tag) String() string {
	suspended := cmp.Or(strings.Join(t.processes(), ","), noProcess)
	return fmt.Sprintf(tagFormat, t.Owner, t.Roll, t.Size, t.Ceiling, t.Max, suspended)
}

// processes are all that the roll has suspended.
func (t Tag) processes() (processes []string) {
	if t.Suspended != "" {
		processes = append(processes, t.Suspended)
	}
	if t.StopsLaunches {
		processes = append(processes, observed.ProcessLaunch)
	}
	return processes
}

// Running returns those of them that a group still runs.
func (t Tag) Running(group observed.Group) []string {
	return slices.DeleteFunc(t.processes(), func(process string) bool { return slices.Contains(group.Suspended, process) })
}

// RaisedMax is the maximum size that the roll needs.
func (t Tag) RaisedMax() int { return max(t.Max, t.Ceiling) }

// Explains reports whether a group's maximum size is one that the roll may have set, on its way to the ceiling.
func (t Tag) Explains(maxSize int) bool { return maxSize > t.Max && maxSize <= t.Ceiling }

// TagOf reads a group's tag. One that it cannot read is of no roll.
func TagOf(group observed.Group) (tag Tag, tagged bool) {
	text, tagged := group.Tags[observed.TagRoll]
	var suspended string
	if _, err := fmt.Sscanf(text, tagFormat, &tag.Owner, &tag.Roll, &tag.Size, &tag.Ceiling, &tag.Max, &suspended); err != nil {
		return Tag{}, tagged
	}
	for process := range strings.SplitSeq(suspended, ",") {
		switch process {
		case noProcess:
		case observed.ProcessLaunch:
			tag.StopsLaunches = true
		default:
			tag.Suspended = process
		}
	}
	return tag, tagged
}

// IsOf reports whether the tag is that of a roll.
func (t Tag) IsOf(owner, roll string) bool { return t.Owner == owner && t.Roll == roll }

// Unlocked proves that no other roll is changing a group.
func Unlocked(group observed.Group, owner, roll string) core.Verdict {
	if tag, tagged := TagOf(group); tagged && !tag.IsOf(owner, roll) {
		const remedy = "Wait for that roll, or abort it. If Temporal no longer has it, apply a Roll of that name with `cleanUp: true`."
		said := core.Clip(core.OneLine(group.Tags[observed.TagRoll]), longestQuote)
		return core.Pendingf(GroupContested, "another roll is changing %s, whose tag %s says: %s", group.Name, observed.TagRoll, said).WithRemedy(remedy)
	}
	return core.Metf("no other roll is changing %s", group.Name)
}

// longestQuote bounds text from outside.
const longestQuote = 400
