package core

import (
	"fmt"
	"strconv"

	"github.com/interlock-ops/interlock/config"
)

// Progress is how far an operation has got with its instances.
type Progress struct {
	Zones []ZoneProgress `json:"zones"`
	// TimeLeft is an estimate from the batches so far. It is unset until one has ended.
	TimeLeft config.Duration `json:"timeLeft,omitempty"`
}

// ZoneProgress counts the instances of one Availability Zone.
type ZoneProgress struct {
	Zone   string `json:"zone"`
	Done   int    `json:"done"`
	Active int    `json:"active"`
	Left   int    `json:"left"`
}

// Table returns a heading, and a row for each zone.
func (p Progress) Table() [][]string {
	rows := [][]string{{"ZONE", "DONE", "IN PROGRESS", "TO DO"}}
	for _, zone := range p.Zones {
		rows = append(rows, []string{zone.Zone, strconv.Itoa(zone.Done), strconv.Itoa(zone.Active), strconv.Itoa(zone.Left)})
	}
	return rows
}

// Summary is the sentence that goes under the table.
func (p Progress) Summary() string {
	done, total := 0, 0
	for _, zone := range p.Zones {
		done += zone.Done
		total += zone.Done + zone.Active + zone.Left
	}
	if p.TimeLeft == 0 {
		return fmt.Sprintf("%d of %d done.", done, total)
	}
	return fmt.Sprintf("%d of %d done, with about %s left.", done, total, p.TimeLeft)
}
