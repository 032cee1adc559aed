package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/decode"
	"github.com/interlock-ops/interlock/config/internal/document"
	"github.com/interlock-ops/interlock/config/internal/fleetrequest"
)

// DeadlineOptions are what the specs need and the plugin keeps outside its configuration. Each is
// checked as its field of a spec is, and left out if it is empty.
type DeadlineOptions struct {
	Region, DemandURL           string
	Idle, Step, WorkPerInstance string
	DrainCommands               []string
}

// ImportDeadline makes a spec of each group in a configuration of Deadline's Spot Event Plugin: a
// file, or for the path "-" stdin. The error, if any, is [Faults].
func ImportDeadline(path string, stdin io.Reader, options DeadlineOptions) (imported Import, err error) {
	root, faults := readOne(path, stdin)
	if root == nil {
		return imported, faultsOf(faults)
	}
	var report decode.Report
	groups := deadlineGroups(root, report.Root(root), options.Region)
	nameGroups(groups)
	for _, group := range groups {
		spec, found := group.spec(options, &imported)
		imported.Specs = append(imported.Specs, spec)
		report.Add(found...)
	}
	if faults := report.Faults(); len(faults) > 0 {
		return Import{}, faultsOf(faults)
	}
	if len(options.DrainCommands) == 0 {
		imported.noteUndrained()
	}
	return imported, nil
}

func readOne(path string, stdin io.Reader) (*document.Node, []document.Fault) {
	var nodes []*document.Node
	var faults []document.Fault
	if path == stdinPath {
		path = stdinName
		nodes, faults = document.Read(path, stdin)
	} else {
		nodes, faults = document.ReadFile(path)
	}
	switch {
	case len(faults) > 0:
		return nil, faults
	case len(nodes) != 1:
		return nil, []document.Fault{{Position: document.Position{File: path}, Message: fmt.Sprintf("must hold one JSON object, not %d", len(nodes))}}
	}
	return nodes[0], nil
}

// requestWrapper is what the AWS CLI's input has around a request.
const requestWrapper = "SpotFleetRequestConfig"

// deadlineGroup is one entry of the plugin's configuration.
type deadlineGroup struct {
	key, name, region string
	request           *document.Node
}

// deadlineGroups also reads a level of regions above the groups.
func deadlineGroups(node *document.Node, v decode.Value, region string) (groups []deadlineGroup) {
	if node.Kind != document.Map || len(node.Entries) == 0 || isRequest(node) {
		v.Faultf(`must be a map of group names to Spot Fleet requests, such as {"render": {"IamFleetRole": ...}}`)
		return nil
	}
	for _, key := range v.Keys() {
		switch child := node.Child(key); {
		case IsRegion(key) && !isRequest(child):
			groups = append(groups, deadlineGroups(child, v.Get(key), key)...)
		case strings.TrimSpace(key) == "":
			v.Get(key).Faultf("a group needs a name")
		case child.Kind != document.Map:
			v.Get(key).Faultf("must be a Spot Fleet request, which is a map of fields")
		default:
			request := v.Get(key)
			if inner := child.Child(requestWrapper); inner != nil {
				request.Only(requestWrapper, "DryRun")
				child, request = inner, request.Get(requestWrapper)
			}
			request.Keys() // A field that is there twice could not be told once the first has been moved or dropped.
			groups = append(groups, deadlineGroup{key: key, region: region, request: child})
		}
	}
	return groups
}

func isRequest(node *document.Node) bool {
	return cmp.Or(node.Child("IamFleetRole"), node.Child("TargetCapacity"), node.Child(requestWrapper)) != nil
}

// nameGroups tells apart the names that mending has made the same by a hash of the group's own, and
// not by a count, so that their order in the file does not decide which fleet is which.
func nameGroups(groups []deadlineGroup) {
	const suffixSize = len("-0a1b2c3d")
	uses := map[[2]string]int{}
	for i, group := range groups {
		groups[i].name = nearestName(group.key, maxNameSize)
		uses[[2]string{group.region, groups[i].name}]++
	}
	for i, group := range groups {
		if group.name != group.key && (group.name == "" || uses[[2]string{group.region, group.name}] > 1) {
			sum := sha256.Sum256([]byte(group.key))
			groups[i].name = fmt.Sprintf("%s-%x", cmp.Or(nearestName(group.key, maxNameSize-suffixSize), "group"), sum[:4])
		}
	}
}

// spec reads the group as the spec that it would be, so that the rules are the same, and each fault
// keeps its place in the plugin's file.
func (g deadlineGroup) spec(options DeadlineOptions, imported *Import) (*Fleet, []document.Fault) {
	request, changes := fleetrequest.Tame(g.request)
	demand := &document.Node{Position: g.request.Position, Kind: document.Map}
	demand = demand.With(optional(options.DemandURL), "url").With(g.request.Child("TargetCapacity"), "max").
		With(optional(options.Idle), "idle").With(optional(options.Step), "step").With(optional(options.WorkPerInstance), "workPerInstance")
	if g.name != g.key {
		demand = demand.With(document.Text(g.key), "group")
		changes = append(changes, "its fleet is named "+g.name)
	}
	if strings.ContainsAny(g.key, "*,") || g.key != strings.ToLower(g.key) {
		changes = append(changes, "the demand endpoint has to list this very name; the example does with --group")
	}
	for _, change := range changes {
		imported.notef("%s: %s", g.key, change)
	}

	node := &document.Node{Kind: document.Map}
	node = node.With(document.Text(g.name), "name").With(optional(g.region), "region").With(demand, "demand").With(request.With(nil, "TargetCapacity"), "spotFleet")
	if len(options.DrainCommands) > 0 {
		commands := &document.Node{Kind: document.List}
		for _, command := range options.DrainCommands {
			commands.Items = append(commands.Items, document.Text(command))
		}
		node = node.With((&document.Node{Kind: document.Map}).With(commands, "commands"), "drain")
	}
	doc := newSpecDocument(node, origin{kind: KindFleet, payload: true})
	fleet, _ := doc.spec().(*Fleet)
	faults := doc.found.report.Faults()
	for i := range faults {
		faults[i].Field = g.source(faults[i].Field)
	}
	return fleet, faults
}

// source says where a field of the spec came from.
func (g deadlineGroup) source(field string) string {
	if rest, inRequest := strings.CutPrefix(field, "spotFleet"); inRequest {
		return g.key + rest
	}
	field, _, _ = strings.Cut(field, "[")
	return cmp.Or(map[string]string{
		"demand.max": g.key + ".TargetCapacity", "demand.url": "--demand-url", "demand.idle": "--idle", "demand.step": "--step",
		"demand.workPerInstance": "--work-per-instance", "drain.commands": "--drain-command", "region": "--region",
	}[field], field)
}

func optional(text string) *document.Node {
	if text == "" {
		return nil
	}
	return document.Text(text)
}
