package starter

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

func (a *app) auditCommand() *cobra.Command {
	query := client.AuditQuery{Since: time.Now().Add(-24 * time.Hour)}
	command := &cobra.Command{
		Use:   "audit",
		Short: "List what was changed or destroyed, why, for whom and on what proof",
		Long: `Audit lists every request, change and outcome of a period, with the drains that AWS's notices began.
It needs no worker, and reaches back as far as Temporal's retention. With -o json it prints one entry on each line.`,
		Example: "  interlock audit --since 168h --destroyed\n  interlock audit --resource i-0a1b2c3d4e5f67890 -o json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			if !query.Until.IsZero() && query.Until.Before(query.Since) {
				return invalidf("--until is before --since, which is 24h unless you give it")
			}
			if err := a.connectQuietly(ctx); err != nil {
				return err
			}
			entries, err := a.client.Audit(ctx, query)
			if err != nil {
				return err
			}
			if len(entries) == 0 {
				a.progress.linef("The task queue %s has no such entry since %s.", a.temporal.TaskQueue, query.Since.Local().Format(time.DateTime))
			}
			return a.showAudit(entries)
		},
	}
	flags := command.Flags()
	flags.Func("since", "the `start` of the period: a duration such as 168h, a date, or an RFC 3339 time (default 24h)", setMoment(&query.Since))
	flags.Func("until", "its `end`, in the same forms (default now)", setMoment(&query.Until))
	flags.StringVar(&query.Resource, "resource", "", "keep to the entries that name this operation, instance, node, pod, task or fleet")
	flags.BoolVar(&query.Destroyed, "destroyed", false, "keep to what was destroyed or lost")
	return command
}

// setMoment reads a time, a local date, or a duration before now.
func setMoment(moment *time.Time) func(string) error {
	return func(text string) (err error) {
		var ago config.Duration
		if ago.UnmarshalText([]byte(text)) == nil {
			*moment = time.Now().Add(-time.Duration(ago))
			return nil
		}
		for _, layout := range []string{time.DateOnly, time.RFC3339} {
			if *moment, err = time.ParseInLocation(layout, text, time.Local); err == nil {
				return nil
			}
		}
		return errors.New("it must be a duration such as 168h, a date such as 2026-12-24, or a time such as 2026-12-24T18:00:00Z")
	}
}

func (a *app) showAudit(entries []client.AuditEntry) error {
	buffered := bufio.NewWriter(a.Stdout)
	lines := json.NewEncoder(buffered)
	lines.SetEscapeHTML(false)
	for _, entry := range entries {
		if a.wantsJSON() {
			_ = lines.Encode(entry) // It is plain data, and Flush has any error of the stream.
		} else {
			fmt.Fprint(buffered, a.out.auditEntry(entry))
		}
	}
	return buffered.Flush()
}

func (p *printer) auditEntry(entry client.AuditEntry) string {
	var b strings.Builder
	event := core.Event{At: entry.At, Type: entry.Type, Phase: entry.Phase, Reason: entry.Reason, Message: core.OneLine(entry.Operation + ": " + entry.Message)}
	b.WriteString(p.eventLine(event, time.DateTime) + "\n")
	detail := func(name, text string) {
		if text != "" {
			fmt.Fprintf(&b, "%*s %s: %s\n", len(time.DateTime)+2, "", name, core.OneLine(text))
		}
	}
	detail("why", entry.Why)
	detail("requested by", entry.By)
	detail("approved by", entry.ApprovedBy)
	detail("resources", strings.Join(entry.Resources, ", "))
	for _, evidence := range entry.Evidence {
		detail(string(evidence.Proof), evidence.Detail)
	}
	return b.String()
}
