package document

import (
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// tokenize is the lexer, made safe for folded (">") text. Left alone, it keeps the line break after a
// trailing blank and before an unterminated last line, which would cut a shell command in two.
func tokenize(text string) token.Tokens {
	text = strings.TrimSuffix(text, "\n") + "\n"
	tokens := lexer.Tokenize(text)
	lines := strings.Split(text, "\n")
	for i, header := range tokens {
		if header.Type != token.FoldedType {
			continue
		}
		rest := tokens[i+1:]
		if len(rest) > 0 && rest[0].Type == token.CommentType {
			rest = rest[1:]
		}
		if len(rest) == 0 {
			continue
		}
		first := header.Position.Line
		end := first + strings.Count(strings.TrimRight(rest[0].Origin, " \t\n"), "\n") + 1
		for n := first; n < min(end, len(lines)); n++ {
			lines[n] = strings.TrimRight(lines[n], " \t")
		}
	}
	if trimmed := strings.Join(lines, "\n"); trimmed != text {
		return lexer.Tokenize(trimmed)
	}
	return tokens
}

// checkScalars refuses text that the lexer would misread in silence. It loses characters at a tab,
// and inside braces it takes a field with no comma before it for part of the previous value.
func (r *yamlReader) checkScalars(tokens token.Tokens) *Fault {
	for i, t := range tokens {
		inBlock := i > 0 && (tokens[i-1].Type == token.LiteralType || tokens[i-1].Type == token.FoldedType)
		switch {
		case inBlock, t.Type == token.SingleQuoteType, t.Type == token.InvalidType:
		case hasInnerTab(t.Origin):
			return faultf(r.at(t), `has a tab inside a value; use a space, or \t in double quotes`)
		case t.Type == token.StringType && strings.Contains(t.Value, ": "):
			return faultf(r.at(t), "is not valid YAML: %.60q needs a comma between its fields, or quotes if it is text", t.Value)
		}
	}
	return nil
}

func hasInnerTab(text string) bool {
	for line := range strings.Lines(text) {
		if strings.Contains(strings.TrimSpace(line), "\t") {
			return true
		}
	}
	return false
}
