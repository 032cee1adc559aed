package document

import "slices"

// Text returns a scalar that was written nowhere.
func Text(text string) *Node { return &Node{Kind: Scalar, Text: text, Quoted: true} }

// Child returns the value of a map's key, or nil.
func (n *Node) Child(key string) *Node {
	if i := n.index(key); i >= 0 {
		return n.Entries[i].Value
	}
	return nil
}

// With returns a copy of a map in which a path of keys has a value, or with nil has none. Every key
// but the last must be there.
func (n *Node) With(value *Node, path ...string) *Node {
	if len(path) > 1 {
		value = n.Child(path[0]).With(value, path[1:]...)
	}
	changed := *n
	changed.Entries = slices.Clone(n.Entries)
	switch i := n.index(path[0]); {
	case i >= 0 && value == nil:
		changed.Entries = slices.Delete(changed.Entries, i, i+1)
	case i >= 0:
		changed.Entries[i].Value = value
	case value != nil:
		changed.Entries = append(changed.Entries, Entry{Position: value.Position, Key: path[0], Value: value})
	}
	return &changed
}

func (n *Node) index(key string) int {
	return slices.IndexFunc(n.Entries, func(entry Entry) bool { return entry.Key == key })
}
