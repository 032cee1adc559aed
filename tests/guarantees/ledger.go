package guarantees

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const ledgerPath = "/interlock/migrations/"

var entryName = regexp.MustCompile(`^` + ledgerPath + `((.+)/\d{6})-(claim|outcome)$`)

// entry is a claim or an outcome.
type entry struct {
	Marker  string `json:"marker"`
	Version string `json:"version"`
	DryRun  bool   `json:"dryRun"`
	Result  string `json:"result"`
	By      string `json:"by"`
	Timeout string `json:"timeout"`

	// migration is SCOPE/NAME, and attempt SCOPE/NAME/NNNNNN.
	migration, attempt string
	isClaim            bool
	// disowned marks a claim whose outcome says notRun, and not on a person's word.
	disowned bool
	// settled marks one that has an outcome.
	settled bool
}

func inLedger(parameter *sandbox.Parameter) bool {
	return parameter != nil && strings.HasPrefix(parameter.Name, ledgerPath)
}

func readEntry(parameter sandbox.Parameter) (entry, error) {
	parts := entryName.FindStringSubmatch(parameter.Name)
	if parts == nil {
		return entry{}, errors.New("its name is neither a claim's nor an outcome's")
	}
	e := entry{attempt: parts[1], migration: parts[2], isClaim: parts[3] == "claim"}
	if err := json.Unmarshal([]byte(parameter.Value), &e); err != nil {
		return entry{}, err
	}
	if !e.isClaim && !slices.Contains([]string{"succeeded", "failed", "notRun"}, e.Result) {
		return entry{}, errors.New("its result is unknown")
	}
	return e, nil
}

// ledger sets what was written of migrations beside what they did.
type ledger struct {
	// byMarker and byAttempt hold the same claims.
	byMarker, byAttempt map[string]*entry
	// commands holds the latest state of each that was sent, by its marker.
	commands map[string]sandbox.Command
	// unexcused holds the claims of each migration that were sent since a person last overrode an outcome of it.
	unexcused map[string][]*entry
}

func newLedger() ledger {
	return ledger{
		byMarker: map[string]*entry{}, byAttempt: map[string]*entry{},
		commands: map[string]sandbox.Command{}, unexcused: map[string][]*entry{},
	}
}

func (l ledger) applyCommand(command sandbox.Command) {
	_, sent := l.commands[command.Comment]
	if claim := l.byMarker[command.Comment]; claim != nil && !sent {
		l.unexcused[claim.migration] = append(l.unexcused[claim.migration], claim)
	}
	l.commands[command.Comment] = command
}

// applyParameter takes no notice of a deletion, which changes nothing of what ran.
func (l ledger) applyParameter(parameter sandbox.Parameter) {
	e, err := readEntry(parameter)
	if claim := l.byAttempt[e.attempt]; claim != nil && !e.isClaim {
		claim.settled = true
	}
	switch {
	case err != nil:
	case e.isClaim:
		l.byMarker[e.Marker], l.byAttempt[e.attempt] = &e, &e
	case e.By != "":
		delete(l.unexcused, e.migration)
	case e.Result == "notRun" && l.byAttempt[e.attempt] != nil:
		l.byAttempt[e.attempt].disowned = true
	}
}

func (l ledger) unsettled() (details []string) {
	for _, attempt := range slices.Sorted(maps.Keys(l.byAttempt)) {
		if !l.byAttempt[attempt].settled {
			details = append(details, "the claim "+attempt+" has no outcome")
		}
	}
	return details
}
