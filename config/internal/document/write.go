package document

import (
	"regexp"
	"strconv"
	"strings"
)

// YAML writes a map that was read from JSON, in block style. Each text stays on one line, since
// block scalars do not keep every character.
func YAML(node *Node) string {
	var out strings.Builder
	writeBlock(&out, node, "", "")
	return out.String()
}

// writeBlock starts its first line with lead, and the others with indent.
func writeBlock(out *strings.Builder, node *Node, lead, indent string) {
	for _, item := range node.Items {
		if isBlock(item) {
			writeBlock(out, item, lead+"- ", indent+"  ")
		} else {
			out.WriteString(lead + "- " + inline(item) + "\n")
		}
		lead = indent
	}
	for _, entry := range node.Entries {
		out.WriteString(lead + quote(entry.Key) + ":")
		if isBlock(entry.Value) {
			out.WriteString("\n")
			writeBlock(out, entry.Value, indent+"  ", indent+"  ")
		} else {
			out.WriteString(" " + inline(entry.Value) + "\n")
		}
		lead = indent
	}
}

func isBlock(node *Node) bool { return len(node.Items)+len(node.Entries) > 0 }

func inline(node *Node) string {
	switch {
	case node.Kind == Null:
		return "null"
	case node.Kind == List:
		return "[]"
	case node.Kind == Map:
		return "{}"
	case node.Quoted:
		return quote(node.Text)
	}
	return node.Text
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z$/]([\w$./:@+=-]*[\w$./=])?$`)
	keyword   = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// quote leaves bare only what every YAML reader takes for text. Go's escapes are all YAML's too.
func quote(text string) string {
	if plainText.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
