package migration

import (
	"crypto/sha256"
	"encoding/base64"
)

// VersionHashSize is how many characters a [LedgerIndex] has for each entry.
const VersionHashSize = 4

// LedgerIndex says which of a ledger's first entries may be of a version, so that the others need not be read.
// Claims never change, so an index that is out of date is only shorter.
type LedgerIndex struct {
	// Versions has a short hash of each entry's version, in order.
	Versions string `json:"versions"`
	// Marker is that of the last of those entries, which ties the index to its ledger.
	Marker string `json:"marker"`
}

// Len is the number of the last entry that the index has.
func (x LedgerIndex) Len() int { return len(x.Versions) / VersionHashSize }

// Of returns the numbers of all of a version's entries, and rarely of others.
func (x LedgerIndex) Of(version string) (numbers []int) {
	hash := versionHash(version)
	for i := range x.Len() {
		if x.Versions[i*VersionHashSize:][:VersionHashSize] == hash {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

// With returns the index with those of the entries that follow on from it. They must be in order.
func (x LedgerIndex) With(entries []LedgerEntry) LedgerIndex {
	for _, entry := range entries {
		if entry.Number == x.Len()+1 {
			x.Versions += versionHash(entry.Claim.Version)
			x.Marker = entry.Claim.Marker
		}
	}
	return x
}

// versionHash is stored, so it must never change.
func versionHash(version string) string {
	sum := sha256.Sum256([]byte(version))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:VersionHashSize]
}
