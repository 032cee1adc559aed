package document

import (
	"cmp"
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

func readYAML(file, text string) (docs []*Node, faults []Fault) {
	defer func() {
		// This also runs inside workflows, where a panic would be retried for ever.
		if cause := recover(); cause != nil {
			docs, faults = nil, []Fault{*faultf(Position{File: file}, "is not valid YAML: %v", cause)}
		}
	}()

	r := yamlReader{file: file, anchors: map[string]*Node{}}
	for _, tokens := range splitDocuments(tokenize(text)) {
		doc, fault := r.document(tokens)
		switch {
		case fault != nil:
			faults = append(faults, *fault)
		case doc.Kind != Null:
			docs = append(docs, doc)
		}
		if r.aliased > MaxSize {
			return nil, faults
		}
	}
	return docs, faults
}

// yamlReader turns the parser's trees into nodes, resolving aliases and merge keys.
type yamlReader struct {
	file    string
	anchors map[string]*Node
	aliased int // bytes that aliases have stood for so far
}

func (r *yamlReader) at(t *token.Token) Position {
	if t == nil || t.Position == nil {
		return Position{File: r.file}
	}
	return Position{File: r.file, Line: t.Position.Line, Column: max(t.Position.Column, 1)}
}

func (r *yamlReader) document(tokens token.Tokens) (*Node, *Fault) {
	if fault := cmp.Or(r.checkLimits(tokens), r.checkScalars(tokens)); fault != nil {
		return nil, fault
	}
	// Duplicates are left to the decoder, which reports all of them, with their paths.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, faultf(r.at(syntax.GetToken()), "is not valid YAML: %s", explain(syntax.GetMessage()))
	}
	if err != nil {
		return nil, faultf(r.at(tokens[0]), "is not valid YAML: %v", err)
	}
	return r.node(file.Docs[0].Body, 0)
}

// explain adds the usual fix to those of the parser's messages that leave it out.
func explain(message string) string {
	message = strings.Join(strings.FieldsFunc(message, func(c rune) bool { return c == '\n' }), " ")
	switch {
	case strings.Contains(message, "\t"), strings.Contains(message, "tab character"):
		return "indent with spaces, not tabs"
	case strings.Contains(message, "not allowed in this context"):
		return message + "; check the indentation, and quote text that holds a colon or starts with a bracket"
	}
	return message
}

func (r *yamlReader) node(n ast.Node, depth int) (*Node, *Fault) {
	if n == nil {
		return &Node{Kind: Null}, nil
	}
	at := r.at(n.GetToken())
	switch n := n.(type) {
	case *ast.NullNode:
		return &Node{Position: at, Kind: Null}, nil
	case *ast.LiteralNode:
		return &Node{Position: at, Kind: Scalar, Text: n.Value.Value, Quoted: true}, nil
	case *ast.AnchorNode:
		node, fault := r.node(n.Value, depth)
		if fault == nil {
			r.anchors[n.Name.GetToken().Value] = node
		}
		return node, fault
	case *ast.AliasNode:
		return r.alias(n.Value.GetToken().Value, at, depth)
	case *ast.TagNode:
		return r.tagged(n, depth)
	case *ast.MappingKeyNode:
		return r.node(n.Value, depth)
	case *ast.SequenceNode:
		return r.list(n, depth+1)
	case *ast.MappingNode:
		return r.mapping(n, depth+1)
	case ast.ScalarNode:
		t := n.GetToken()
		quoted := t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
		return &Node{Position: at, Kind: Scalar, Text: t.Value, Quoted: quoted}, nil
	}
	return nil, faultf(at, "is not valid YAML: a value is expected here")
}

func (r *yamlReader) alias(name string, at Position, depth int) (*Node, *Fault) {
	node, ok := r.anchors[name]
	if !ok {
		return nil, faultf(at, "no anchor &%.60s comes before this alias; if it is text, put it in quotes", name)
	}
	size, height := measure(node)
	if r.aliased += size; r.aliased > MaxSize {
		return nil, faultf(at, "has aliases that expand to more than 1 MiB")
	}
	if depth+height > maxDepth {
		return nil, tooDeep(at)
	}
	return node, nil
}

// measure returns about how many bytes n takes when written out, and how many levels it nests.
func measure(n *Node) (size, height int) {
	size = 2 + len(n.Text)
	add := func(key string, child *Node) {
		childSize, childHeight := measure(child)
		size += len(key) + childSize
		height = max(height, childHeight+1)
	}
	for _, item := range n.Items {
		add("", item)
	}
	for _, entry := range n.Entries {
		add(entry.Key, entry.Value)
	}
	return size, height
}

// tagged refuses all but YAML's own tags: dropping the "!" of "! pgrep worker" would invert it.
func (r *yamlReader) tagged(n *ast.TagNode, depth int) (*Node, *Fault) {
	switch tag := n.Start.Value; tag {
	case "!Ref", "!Sub", "!GetAtt", "!Join", "!If", "!FindInMap", "!ImportValue", "!Base64":
		return nil, faultf(r.at(n.Start), "%s is worked out by CloudFormation when it deploys a stack; write the value itself", tag)
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!seq", "!!map", "!!merge":
		return r.node(n.Value, depth)
	default:
		return nil, faultf(r.at(n.Start), "YAML reads %.60q as a tag, and tags are not supported; if it is text, put it in quotes", tag)
	}
}

func (r *yamlReader) list(n *ast.SequenceNode, depth int) (*Node, *Fault) {
	list := &Node{Position: r.at(n.Start), Kind: List}
	if depth > maxDepth {
		return nil, tooDeep(list.Position)
	}
	for _, value := range n.Values {
		item, fault := r.node(value, depth)
		if fault != nil {
			return nil, fault
		}
		list.Items = append(list.Items, item)
	}
	return list, nil
}

func (r *yamlReader) mapping(n *ast.MappingNode, depth int) (*Node, *Fault) {
	m := &Node{Position: r.at(n.Start), Kind: Map}
	if !n.IsFlowStyle && len(n.Values) > 0 {
		m.Position = r.at(n.Values[0].Key.GetToken()) // Start is the first colon.
	}
	if depth > maxDepth {
		return nil, tooDeep(m.Position)
	}
	var bases []*Node
	for _, pair := range n.Values {
		key, fault := r.node(pair.Key, depth)
		if fault != nil {
			return nil, fault
		}
		value, fault := r.node(pair.Value, depth)
		if fault != nil {
			return nil, fault
		}
		switch {
		case key.Kind != Scalar:
			return nil, faultf(key.Position, "a key must be text; put it in quotes")
		case len(key.Text) > maxKeySize:
			return nil, keyTooLong(key.Position)
		case key.Text != "<<" || key.Quoted:
			m.Entries = append(m.Entries, Entry{Position: key.Position, Key: key.Text, Value: value})
		case value.Kind == List:
			bases = append(bases, value.Items...)
		default:
			bases = append(bases, value)
		}
	}
	return m, merge(m, bases)
}

// merge gives m the entries of its "<<" maps. Its own keys win, and then those of earlier bases.
func merge(m *Node, bases []*Node) *Fault {
	if len(bases) == 0 {
		return nil
	}
	from := map[string]int{} // the base that supplies each key
	for _, entry := range m.Entries {
		from[entry.Key] = -1
	}
	for i, base := range bases {
		if base.Kind != Map {
			return faultf(m.Position, "<< merges only a map or a list of maps")
		}
		for _, entry := range base.Entries {
			if supplier, taken := from[entry.Key]; !taken || supplier == i {
				from[entry.Key] = i
				m.Entries = append(m.Entries, entry)
			}
		}
	}
	return nil
}
