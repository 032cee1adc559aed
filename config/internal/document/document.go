// Package document reads YAML and JSON into one kind of tree, in which every value remembers where
// it was written and every scalar is still text. What the text means is for the field that receives
// it to say, which is how "version: 1.10" stays "1.10".
package document

import (
	"fmt"
	"io"
	"regexp"
)

// MaxSize is the most that Read accepts, in bytes.
const MaxSize = 1 << 20

// Limits far beyond any real spec, which bound the work that a hostile one can cause.
const (
	maxDepth   = 40
	maxKeySize = 512
)

// Position is a place in a file. Lines and columns count characters from 1; zero means unknown.
type Position struct {
	File         string
	Line, Column int
}

// Kind is the shape of a [Node].
type Kind int

// The shapes of a node.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Node is one value. Aliases share nodes, so a tree is never changed once it is read.
type Node struct {
	Position
	Kind    Kind
	Text    string  // of a Scalar
	Quoted  bool    // whether a Scalar was explicitly written as text
	Items   []*Node // of a List
	Entries []Entry // of a Map, duplicates included
}

// Entry is a key, at its position, and its value.
type Entry struct {
	Position
	Key   string
	Value *Node
}

// Fault is something wrong at a position.
type Fault struct {
	Position
	Field   string
	Message string
}

func faultf(at Position, format string, args ...any) *Fault {
	return &Fault{Position: at, Message: fmt.Sprintf(format, args...)}
}

func tooDeep(at Position) *Fault {
	return faultf(at, "is nested more than %d levels deep", maxDepth)
}

func keyTooLong(at Position) *Fault {
	return faultf(at, "has a key longer than %d bytes", maxKeySize)
}

var startsLikeJSON = regexp.MustCompile(`^\s*(\[\s*)*\{\s*"`)

// Read returns the documents in r, leaving out empty ones, and the faults of those that it could
// not read. Positions carry the given file name.
func Read(file string, r io.Reader) ([]*Node, []Fault) {
	text, fault := readText(file, r)
	if fault != nil {
		return nil, []Fault{*fault}
	}
	if !startsLikeJSON.MatchString(text) {
		return readYAML(file, text)
	}
	docs, fault := readJSON(file, text)
	if fault == nil {
		return docs, nil
	}
	// JSON with comments, trailing commas or "---" between documents is still YAML.
	if docs, faults := readYAML(file, text); len(faults) == 0 {
		return docs, nil
	}
	return nil, []Fault{*fault}
}
