package document

import "github.com/goccy/go-yaml/token"

// maxTokens bounds one YAML document, since parts of the parser take quadratic time. It leaves room
// for several thousand launch template overrides.
const maxTokens = 50_000

// splitDocuments cuts a stream at each "---" and "...". Left to the parser, everything after an
// empty document would be dropped in silence, and one syntax error would hide the next.
func splitDocuments(tokens token.Tokens) []token.Tokens {
	var docs []token.Tokens
	var doc token.Tokens
	flush := func() {
		if len(doc) > 0 {
			docs, doc = append(docs, doc), nil
		}
	}
	directiveLine := 0
	for _, t := range tokens {
		switch {
		case t.Type == token.DocumentHeaderType, t.Type == token.DocumentEndType:
			flush()
		case t.Type == token.DirectiveType && len(doc) == 0:
			directiveLine = t.Position.Line
		case t.Type != token.CommentType && t.Position.Line != directiveLine:
			doc = append(doc, t)
		}
	}
	flush()
	return docs
}

// checkLimits refuses a document before the parser sees it. The parser recurses without bound and
// keeps the whole path of every node, so afterwards would be too late.
func (r *yamlReader) checkLimits(tokens token.Tokens) *Fault {
	if len(tokens) > maxTokens {
		return faultf(r.at(tokens[maxTokens]), "has too many values for one YAML document; write it as JSON")
	}
	var (
		brackets int   // open "[" and "{"
		indents  []int // the column of each open block
	)
	for i, t := range tokens {
		opener := t
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
			opener = nil
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
			continue
		case token.MappingValueType:
			opener = tokens[max(i-1, 0)]
			if len(opener.Value) > maxKeySize {
				return keyTooLong(r.at(opener))
			}
		case token.SequenceEntryType, token.MappingKeyType:
		default:
			continue
		}
		if opener != nil && (brackets == 0 || t.Type != token.MappingValueType) {
			for len(indents) > 0 && indents[len(indents)-1] >= opener.Position.Column {
				indents = indents[:len(indents)-1]
			}
			indents = append(indents, opener.Position.Column)
		}
		if brackets+len(indents) > maxDepth {
			return tooDeep(r.at(t))
		}
	}
	return nil
}
