package roll

import (
	"maps"
	"slices"
)

// mostMarked keeps one step short.
const mostMarked = 500

// markNodes taints the nodes that have yet to be rolled, so that a pod moves once, and keeps Cluster Autoscaler from
// removing those that are empty only for the roll. While the roll stands still its nodes may serve for days, so it has no marks.
func (p *planner) markNodes() *Step {
	wanted := p.wantedMarks()
	var changes []NodeMark
	for name, mark := range p.Marks {
		if mark.Roll != p.spec.ID() || mark.Owner != p.Owner {
			delete(wanted, name)
		} else if _, stays := wanted[name]; !stays {
			wanted[name] = NodeMark{Name: name}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		want, has := wanted[name], p.Marks[name]
		if want.Tainted != has.Tainted || want.Pinned != has.Pinned {
			changes = append(changes, want)
		}
	}
	p.Marked = len(wanted) > 0
	if len(changes) == 0 {
		return nil
	}
	return &Step{Mark: &MarkRequest{Roll: p.spec.ID(), Nodes: changes[:min(len(changes), mostMarked)]}}
}

func (p *planner) wantedMarks() map[string]NodeMark {
	marks := map[string]NodeMark{}
	if !p.Pass.Admitted || p.Halted || p.Paused || p.Hold != nil || p.Ending != nil {
		return marks
	}
	for _, c := range p.candidates() {
		if c.Node != nil {
			marks[c.Node.Name] = NodeMark{Name: c.Node.Name, Tainted: true}
		}
	}
	for _, id := range p.emptyForTheRoll() {
		if node := p.members[id].Node; node != nil {
			marks[node.Name] = NodeMark{Name: node.Name, Tainted: marks[node.Name].Tainted, Pinned: true}
		}
	}
	return marks
}

func (p *planner) emptyForTheRoll() (ids []string) {
	if p.Batch != nil && p.Batch.Purpose == ToTrim {
		return nil
	}
	for _, known := range p.Record.Groups {
		if known.Surge != nil {
			ids = append(ids, known.Surge.Spares...)
		}
	}
	if p.spec.InPlace() {
		for _, item := range p.Batch.in(Draining, Patching, Booting, Proving, Returning) {
			ids = append(ids, item.ID)
		}
	}
	return ids
}
