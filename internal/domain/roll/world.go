package roll

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// World is what one round of reads has shown.
type World struct {
	// Clock is that of before the reads.
	Clock core.Clock
	// Owner is the worker's.
	Owner  string
	Groups map[string]*Group
	// Members are the selected instances that are up, and all others that count in their groups.
	Members []Member
	// Hold is set while a pause holds the roll.
	Hold *core.Verdict
	// Refusal, if set, is why the selection cannot be used.
	Refusal *core.Verdict

	// Drains are the roll's own, and OthersDrain the instances that are drained for another cause.
	// They are read after the groups, so that a termination that a group shows is on record here.
	Drains      map[string]drain.Report
	OthersDrain []string
	// Marks has every roll's, by the node's name.
	Marks map[string]observed.RollMark
}

// Group is an Auto Scaling group, with what else was read about it.
type Group struct {
	observed.Group
	// Launches is what it would launch now.
	Launches []observed.LaunchSource
	// Roles are where its instances have to serve. They are nil if nothing needed them read.
	Roles *observed.Roles
	// Refresh is the id of an instance refresh that is under way.
	Refresh string
	// LaunchFailure is read only while it has too few instances.
	LaunchFailure string
}

// launchesByZone reports whether Auto Scaling can be told where to launch.
func (g *Group) launchesByZone() bool {
	return !g.MixesPurchases && !slices.ContainsFunc(g.Sources, func(s observed.LaunchSource) bool { return s.Configuration != "" })
}

// Member is an instance that bears on a roll. Its Fault is the one that its clusters and load balancers show.
type Member struct {
	observed.Instance
	// Group is empty if it is in none. Listed is how that shows it.
	Group  string
	Listed observed.GroupInstance
	// Node is nil if it is none.
	Node     *observed.Node
	Selected bool
}

// Unlisted reports whether EC2 does not show it yet, so that little is known of it.
func (m Member) Unlisted() bool { return m.State == "" }

func (m Member) protected() bool { return m.Protected() || m.Node != nil && m.Node.DoNotDisrupt }

// fault says why a member cannot be counted on, or is empty.
func (w World) fault(m Member) string {
	switch {
	case m.Unlisted():
		return "is not listed by EC2 yet"
	case m.State != "running":
		return "is " + m.State
	case m.Fault != "":
		return m.Fault
	case !m.ChecksPassed:
		return "has not passed its status checks"
	case m.Group != "" && !m.Listed.InService():
		return "is " + m.Listed.State + " in " + m.Group
	case slices.Contains(w.OthersDrain, m.ID):
		return "is being drained for another cause"
	}
	return ""
}

// outdated says how a member differs from what its group would launch now, or is empty.
func (w World) outdated(m Member) string {
	group := w.Groups[m.Group]
	if group == nil || len(group.Launches) == 0 {
		return ""
	}
	has := m.Listed.Source
	// EC2 has the number, where Auto Scaling lists $Latest or $Default.
	if _, err := strconv.Atoi(has.Version); err != nil && has.Configuration == "" {
		has.Version = cmp.Or(m.Tags["aws:ec2launchtemplate:version"], has.Version)
	}

	var images []string
	for _, wanted := range group.Launches {
		sameTemplate := has.TemplateID == wanted.TemplateID && has.Version == wanted.Version
		if has.Configuration != wanted.Configuration || !sameTemplate {
			continue
		}
		if wanted.Image == "" || m.Image == "" || m.Image == wanted.Image {
			return ""
		}
		images = append(images, wanted.Image)
	}
	if len(images) > 0 {
		return "has the image " + m.Image + ", and " + m.Group + " launches " + core.Some(images)
	}
	return "has " + has.String() + ", and " + m.Group + " launches " + group.target()
}

func (g *Group) target() string {
	var names []string
	for _, source := range g.Launches {
		names = append(names, source.String())
	}
	return core.Some(slices.Compact(names))
}

// newest returns the latest launch of any member.
func (w World) newest() (latest time.Time) {
	for _, m := range w.Members {
		if m.Launched.After(latest) {
			latest = m.Launched
		}
	}
	return latest
}

// newestFirst puts before all others a member that EC2 does not list yet.
func newestFirst(a, b Member) int {
	return cmp.Or(core.TrueFirst(a.Unlisted(), b.Unlisted()), b.Launched.Compare(a.Launched), cmp.Compare(a.ID, b.ID))
}
