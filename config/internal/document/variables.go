package document

import (
	"regexp"
	"slices"
	"strings"
)

// Variables are the values of ${NAME}.
type Variables struct {
	// Set has the values that were given by name. They come before the environment's.
	Set map[string]string
	// Environment may be nil.
	Environment func(name string) (string, bool)
}

// shellKeys hold commands, in specs, task definitions, pod specs and launch specifications. They are in lower case.
var shellKeys = []string{"commands", "probes", "command", "args", "entrypoint", "userdata"}

// reference matches ${NAME}, its escaped form $${NAME}, and a shell's ${NAME:-default}.
var reference = regexp.MustCompile(`(\$?)\$\{([A-Za-z_]\w*)([^{}]*)\}`)

// Expand returns a copy of a tree with its variables replaced. That is done
// to values which have been parsed, so no variable can change the tree's shape.
func (v Variables) Expand(root *Node) (*Node, []Fault) {
	e := expansion{Variables: v, defined: map[string]bool{}}
	e.noteDefinitions(root)
	return e.expand(root, false), e.faults
}

type expansion struct {
	Variables
	// defined has the names that the document may itself give to a command, as a key or under the key name.
	defined map[string]bool
	// added counts the bytes of the values so far.
	added  int
	faults []Fault
}

func (e *expansion) noteDefinitions(node *Node) {
	for _, item := range node.Items {
		e.noteDefinitions(item)
	}
	for _, entry := range node.Entries {
		e.defined[entry.Key] = true
		if strings.EqualFold(entry.Key, "name") {
			e.defined[entry.Value.Text] = true
		}
		e.noteDefinitions(entry.Value)
	}
}

func (e *expansion) expand(node *Node, inShell bool) *Node {
	expanded := *node
	expanded.Items = slices.Clone(node.Items)
	expanded.Entries = slices.Clone(node.Entries)
	for i, item := range node.Items {
		expanded.Items[i] = e.expand(item, inShell)
	}
	for i, entry := range node.Entries {
		isShell := slices.Contains(shellKeys, strings.ToLower(entry.Key))
		expanded.Entries[i].Value = e.expand(entry.Value, inShell || isShell)
	}
	if inShell {
		e.checkShell(node)
		return &expanded
	}
	expanded.Text = reference.ReplaceAllStringFunc(node.Text, func(written string) string {
		return e.value(node.Position, written)
	})
	return &expanded
}

// checkShell catches a variable that was meant for a command, which the shell would take for an empty one.
func (e *expansion) checkShell(node *Node) {
	for _, match := range reference.FindAllStringSubmatch(node.Text, -1) {
		name := match[2]
		if _, given := e.Set[name]; given && !e.defined[name] {
			const message = "a command keeps its own $, so --set does not reach ${%s} here; pass it as a parameter or an environment variable"
			e.faults = append(e.faults, *faultf(node.Position, message, name))
		}
	}
}

// value returns what was written if there is a fault.
func (e *expansion) value(at Position, written string) string {
	match := reference.FindStringSubmatch(written)
	escape, name, modifier := match[1], match[2], match[3]
	value, found := e.Set[name]
	if !found && e.Environment != nil {
		value, found = e.Environment(name)
	}

	var fault *Fault
	switch {
	case escape != "":
		return strings.TrimPrefix(written, escape)
	case modifier != "":
		fault = faultf(at, "%.80q is not a variable; write ${%s}, or begin with $$ to keep the text as it is", written, name)
	case !found:
		fault = faultf(at, "the variable %s is not set; give it with --set, or write $${%[1]s} to keep the text as it is", name)
	case value == "":
		// That is how a shell and a pipeline pass on one that they lack.
		fault = faultf(at, "the variable %s is empty", name)
	case e.added+len(value) > MaxSize:
		fault = faultf(at, "is larger than 1 MiB with the value of %s", name)
	default:
		e.added += len(value)
		return value
	}
	e.faults = append(e.faults, *fault)
	return written
}
