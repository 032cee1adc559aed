package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// KindMigration is the kind of a [Migration].
const KindMigration = "Migration"

// AllVolumes stands in Migration.Snapshots for every EBS volume of the instance.
const AllVolumes = "all"

// Migration runs a script on an instance, or an ECS task, once for each scope, name and version.
type Migration struct {
	Region string `json:"region"`
	// Scope names the data that is migrated, so that staging never counts for production.
	Scope   string `json:"scope"`
	Name    string `json:"name"`
	Version string `json:"version"`
	// Tags pick the instance, if InstanceID is empty. They must match exactly one.
	InstanceID string            `json:"instanceId,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
	Script
	// DryRun, if given, has to succeed first.
	DryRun *DryRun `json:"dryRun,omitempty"`
	// Snapshots are the volumes of which a snapshot must be complete before the real run.
	Snapshots []string `json:"snapshots,omitempty"`
	Ready     Gates    `json:"ready,omitzero"`
	// Timeout bounds each run, and the wait for snapshots. The default is 1h.
	Timeout Duration `json:"timeout,omitempty"`
}

// Script is what a migration runs: an SSM document, commands, or an ECS task.
type Script struct {
	Document        string   `json:"document,omitempty"`
	DocumentVersion string   `json:"documentVersion,omitempty"`
	Commands        []string `json:"commands,omitempty"`
	// Parameters are the document's, or the commands' environment variables.
	Parameters map[string][]string `json:"parameters,omitempty"`
	// Secrets are more environment variables of the commands, whose values only the instance reads.
	Secrets map[string]Secret `json:"secrets,omitempty"`
	// Task runs the migration as a one-off ECS task, and on no instance.
	Task *MigrationTask `json:"task,omitempty"`
}

// DryRun is how a dry run differs from the real one.
type DryRun struct {
	Commands   []string            `json:"commands,omitempty"`
	Parameters map[string][]string `json:"parameters,omitempty"`
	TaskOverrides
}

// Kind returns [KindMigration].
func (*Migration) Kind() string { return KindMigration }

// ID returns migration/REGION/SCOPE/NAME/VERSION.
func (m *Migration) ID() string {
	return strings.Join([]string{"migration", m.Region, m.Scope, m.Name, m.Version}, "/")
}

// LongRunning returns false: the operation ends once the version is applied.
func (*Migration) LongRunning() bool { return false }

// WithDefaults returns m with its timeout at the default, if it is unset.
func (m Migration) WithDefaults() Migration {
	m.Timeout = cmp.Or(m.Timeout, Duration(time.Hour))
	return m
}

// ScriptOf returns what the real run, or the dry run, sends. Without a dry run that one is empty.
func (m Migration) ScriptOf(dryRun bool) Script {
	script := m.Script
	switch {
	case !dryRun:
		return script
	case m.DryRun == nil:
		return Script{}
	case m.Task != nil:
		script.Task = m.Task.with(m.DryRun.TaskOverrides)
	case len(m.DryRun.Commands) > 0:
		script.Commands = m.DryRun.Commands
	}
	if len(m.DryRun.Parameters) > 0 {
		script.Parameters = map[string][]string{}
		maps.Copy(script.Parameters, m.Parameters)
		maps.Copy(script.Parameters, m.DryRun.Parameters)
	}
	return script
}

// ParameterValues returns the values of all its parameters and environment variables, any of which may be a secret.
func (m Migration) ParameterValues() (values []string) {
	for _, script := range []Script{m.Script, m.ScriptOf(true)} {
		values = append(values, slices.Concat(slices.Collect(maps.Values(script.Parameters))...)...)
		if script.Task != nil {
			values = slices.AppendSeq(values, maps.Values(script.Task.Environment))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// MarshalJSON encodes the spec with its kind.
func (m Migration) MarshalJSON() ([]byte, error) {
	type fields Migration
	return json.Marshal(struct {
		Kind string `json:"kind"`
		fields
	}{KindMigration, fields(m)})
}

var (
	documentPattern        = regexp.MustCompile(`^[a-zA-Z0-9_\-.:/]{3,128}$`)
	documentVersionPattern = regexp.MustCompile(`^(\$LATEST|\$DEFAULT|[1-9][0-9]*)$`)
	variablePattern        = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	snapshotsPattern       = regexp.MustCompile(`^(all|vol-[0-9a-z]{1,32})$`)
)

func (m *Migration) read(doc *specDocument) {
	doc.decode(m, "parameters", "dryRun", "secrets")
	m.Region = doc.region()
	for _, key := range []string{"scope", "name", "version"} {
		checkName(doc.Get(key))
	}
	if m.Task != nil {
		m.readTask(doc.Value)
	} else {
		m.checkInstance(doc.Value)
		m.readScript(doc.Value)
	}
	m.readDryRun(doc.Get("dryRun"))
	m.readSecrets(doc.Get("secrets"))
	checkSet(doc.Get("snapshots"), snapshotsPattern, "a volume id such as vol-0a1b2c3d, nor all")
	checkCommandTimeout(doc.Get("timeout"), m.Timeout)
	m.Ready.check(doc.Get("ready"))
}

func (m *Migration) checkInstance(doc decode.Value) {
	switch id, tags := doc.Get("instanceId"), doc.Get("tags"); {
	case m.InstanceID != "" && len(m.Tags) > 0:
		tags.Faultf("does not apply with instanceId; give one of the two")
	case m.InstanceID == "" && len(m.Tags) == 0:
		id.Faultf("is required, unless tags pick the instance, or there is a task")
	case m.InstanceID != "":
		checkInstanceID(id)
	}
	for _, key := range doc.Get("tags").Keys() {
		if tag := doc.Get("tags", key); !tag.Present() {
			tag.Faultf("needs a value")
		}
	}
}

func (m *Migration) readScript(v decode.Value) {
	switch document := v.Get("document"); {
	case m.Document == "" && len(m.Commands) == 0:
		document.Faultf("is required, unless there are commands")
	case m.Document != "" && len(m.Commands) > 0:
		v.Get("commands").Faultf("does not apply with document; give one of the two")
	case m.Document != "":
		checkText(document, validateDocument)
	}
	switch version := v.Get("documentVersion"); {
	case !version.Present():
	case m.Document == "":
		version.Faultf("applies only with document")
	case !documentVersionPattern.MatchString(m.DocumentVersion):
		version.Faultf("must be a number, $LATEST or $DEFAULT")
	}
	checkCommands(v.Get("commands"))
	m.Parameters = m.readParameters(v.Get("parameters"))
}

func (m *Migration) readDryRun(v decode.Value) {
	if !v.Present() {
		return
	}
	m.DryRun = &DryRun{}
	v.Decode(m.DryRun, "parameters")
	differences := "its commands or its parameters"
	if m.Task != nil {
		differences = "its command or its environment"
		m.readTaskDryRun(v)
	} else {
		forbid(v, "applies only with task; give dryRun.commands or dryRun.parameters", "command", "environment")
		checkCommands(v.Get("commands"))
		m.DryRun.Parameters = m.readParameters(v.Get("parameters"))
	}
	if m.Document != "" && len(m.DryRun.Commands) > 0 {
		v.Get("commands").Faultf("does not apply with document; give the parameters that make it a dry run")
	}
	if reflect.DeepEqual(m.ScriptOf(true), m.Script) {
		v.Faultf("must differ from the real run in %s, or the migration would run twice", differences)
	}
}

// readParameters takes a lone value for a list of one, which is how SSM wants them all.
func (m *Migration) readParameters(v decode.Value) (parameters map[string][]string) {
	size := 0
	for _, name := range v.Keys() {
		field := v.Get(name)
		var values []string
		for _, item := range field.OneOrMore() {
			values = append(values, item.Text())
		}
		size += len(name) + len(strings.Join(values, ""))
		switch {
		case len(values) == 0:
			field.Faultf("needs a value")
		case m.Document != "":
		case !variablePattern.MatchString(name):
			field.Faultf("is not the name of an environment variable")
		case len(values) > 1 || strings.ContainsRune(values[0], 0):
			field.Faultf("becomes an environment variable, so it must be one value, with no NUL character")
		}
		if parameters == nil {
			parameters = map[string][]string{}
		}
		parameters[name] = values
	}
	if size > maxCommandsSize {
		v.Faultf("is %d bytes in all, and the limit is 16 KiB", size)
	}
	return parameters
}

func (m *Migration) within(l Limits) error {
	return cmp.Or(l.Region(m.Region), l.Script(m.Script), l.Commands(m.Ready.Probes), l.Script(m.ScriptOf(true)))
}
