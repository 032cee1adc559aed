package core

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEntryConcernsOnlyWholeNames(t *testing.T) {
	entry := AuditEntry{Operation: "roll/us-east-1/general", Message: "evicted shop/web-10, and then shop/web-2.", Resources: []string{"i-0abc"}}
	for name, concerned := range map[string]bool{
		"general": true, "roll/us-east-1/general": true, "web-10": true, "shop/web-2": true, "i-0abc": true,
		"web-1": false, "web": false, "i-0ab": false, "east-1": false,
	} {
		assert.Equal(t, concerned, entry.Concerns(name), name)
	}
}

func TestABatchOfEntriesFitsASignalAndIsNeverEmpty(t *testing.T) {
	entries := slices.Repeat([]AuditEntry{{Message: strings.Repeat("x", 100<<10)}}, 5)
	assert.Len(t, AuditBatch(entries), 2)
	entries[0].Message = strings.Repeat("x", 300<<10)
	assert.Len(t, AuditBatch(entries), 1)
}
