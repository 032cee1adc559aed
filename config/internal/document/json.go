package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// readJSON reads a stream of JSON values. The YAML parser could, but a workflow's argument must mean
// exactly what encoding/json wrote, and must go on doing so when that parser is upgraded.
func readJSON(file, text string) ([]*Node, *Fault) {
	r := jsonReader{text: text, tokens: json.NewDecoder(strings.NewReader(text)), locator: newLocator(file, text)}
	r.tokens.UseNumber()
	if fault := r.checkSyntax(); fault != nil {
		return nil, fault
	}
	var docs []*Node
	for r.tokens.More() {
		doc, fault := r.value(0)
		if fault != nil {
			return nil, fault
		}
		if doc.Kind != Null {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

type jsonReader struct {
	text    string
	tokens  *json.Decoder
	locator *locator
}

// checkSyntax is a reconcile of its own because only Decode knows the offset of an error; Token does not.
func (r *jsonReader) checkSyntax() *Fault {
	values := json.NewDecoder(strings.NewReader(r.text))
	for {
		err := values.Decode(new(json.RawMessage))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return faultf(r.locator.at(int(syntax.Offset)-1), "is not valid JSON: %v", err)
		}
		if err != nil {
			end := len(strings.TrimRight(r.text, " \t\n"))
			return faultf(r.locator.at(end), "is not valid JSON: it ends before a quote or bracket is closed")
		}
	}
}

// next returns the next token and the position of its first character.
func (r *jsonReader) next() (json.Token, Position, *Fault) {
	rest := strings.TrimLeft(r.text[r.tokens.InputOffset():], " \t\n,:")
	at := r.locator.at(len(r.text) - len(rest))
	token, err := r.tokens.Token()
	if err != nil {
		return nil, at, faultf(at, "is not valid JSON: %v", err)
	}
	return token, at, nil
}

func (r *jsonReader) value(depth int) (*Node, *Fault) {
	token, at, fault := r.next()
	if fault != nil {
		return nil, fault
	}
	switch token := token.(type) {
	case nil:
		return &Node{Position: at, Kind: Null}, nil
	case string:
		return &Node{Position: at, Kind: Scalar, Text: token, Quoted: true}, nil
	case json.Delim:
		if depth == maxDepth {
			return nil, tooDeep(at)
		}
		node := &Node{Position: at, Kind: List}
		if token == '{' {
			node.Kind = Map
		}
		return node, r.fill(node, depth+1)
	default:
		return &Node{Position: at, Kind: Scalar, Text: fmt.Sprint(token)}, nil
	}
}

// fill reads the members of a list or map, and its closing bracket.
func (r *jsonReader) fill(node *Node, depth int) *Fault {
	for r.tokens.More() {
		first, fault := r.value(depth)
		if fault != nil {
			return fault
		}
		if node.Kind == List {
			node.Items = append(node.Items, first)
			continue
		}
		if len(first.Text) > maxKeySize {
			return keyTooLong(first.Position)
		}
		value, fault := r.value(depth)
		if fault != nil {
			return fault
		}
		node.Entries = append(node.Entries, Entry{Position: first.Position, Key: first.Text, Value: value})
	}
	_, _, fault := r.next()
	return fault
}
