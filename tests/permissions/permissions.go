// Package permissions finds the shipped permissions that no end-to-end test needed.
package permissions

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
)

// Report is what the workers of one suite were granted, and what they needed.
type Report struct {
	Granted, Used []string
	// Skipped is set if a test was skipped for want of a server.
	Skipped bool
}

// Sum adds up the reports in a folder.
func Sum(dir fs.FS) (Report, error) {
	var sum Report
	files, err := fs.Glob(dir, "*.json")
	if err != nil {
		return sum, err
	}
	for _, file := range files {
		text, err := fs.ReadFile(dir, file)
		if err != nil {
			return sum, err
		}
		var report Report
		if err := json.Unmarshal(text, &report); err != nil {
			return sum, fmt.Errorf("%s: %w", file, err)
		}
		sum.Granted = append(sum.Granted, report.Granted...)
		sum.Used = append(sum.Used, report.Used...)
		sum.Skipped = sum.Skipped || report.Skipped
	}
	return sum, nil
}

// Unused returns the permissions that were granted and never needed.
func (r Report) Unused() []string {
	granted := slices.Compact(slices.Sorted(slices.Values(r.Granted)))
	return slices.DeleteFunc(granted, func(permission string) bool { return slices.Contains(r.Used, permission) })
}
