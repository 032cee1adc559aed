package guarantees

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

var indexName = regexp.MustCompile(`^` + ledgerPath + `([^/]+/[^/]+)/index/(\d+)$`)

// indexedTruly: a page of an index has the version of each of its entries. One that it hid could run again.
func (l ledger) indexedTruly(parameter sandbox.Parameter) string {
	const entriesPerPage, hashSize = 900, 4
	var page struct {
		Versions string `json:"versions"`
	}
	if err := json.Unmarshal([]byte(parameter.Value), &page); err != nil {
		return fmt.Sprintf("%s is no page of an index: %v", parameter.Name, err)
	}
	parts := indexName.FindStringSubmatch(parameter.Name)
	pageNumber, _ := strconv.Atoi(parts[2]) // The pattern allows only digits.
	number := pageNumber * entriesPerPage
	for hash := range slices.Chunk([]byte(page.Versions), hashSize) {
		number++
		claim := l.byAttempt[fmt.Sprintf("%s/%06d", parts[1], number)]
		if claim == nil {
			return fmt.Sprintf("%s has entry %d, which nobody claimed", parameter.Name, number)
		}
		sum := sha256.Sum256([]byte(claim.Version))
		if base64.RawURLEncoding.EncodeToString(sum[:])[:hashSize] != string(hash) {
			return fmt.Sprintf("%s has another version for entry %d", parameter.Name, number)
		}
	}
	return ""
}
