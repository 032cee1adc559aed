package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/interlock-ops/interlock/config/internal/decode"
	"github.com/interlock-ops/interlock/config/internal/document"
)

const (
	settingsFile = "interlock.yaml"
	envPrefix    = "INTERLOCK_"
)

// LoadSettings takes each setting from the first place that has it: a flag, an INTERLOCK_* variable,
// the file, [DefaultSettings]. With no file named, it reads ./interlock.yaml if there is one.
//
// The flags are those named owner, address, namespace, task-queue and dry-run; any of them may be absent, and
// flags may be nil. The error, if any, is [Faults].
func LoadSettings(file string, flags *pflag.FlagSet) (Settings, error) {
	settings := DefaultSettings()
	l := settingsLoader{table: new(Settings).table(), layers: viper.New()}
	err := errors.Join(l.addFile(file), l.addEnvironment(), l.addFlags(flags))
	if len(l.faults) > 0 {
		return Settings{}, faultsOf(l.faults)
	}
	for _, s := range settings.table() {
		if l.layers.IsSet(s.key) {
			err = errors.Join(err, s.set(l.layers.GetString(s.key)))
		}
	}
	if err != nil {
		return Settings{}, Faults{{Message: err.Error()}}
	}
	var faults Faults
	for _, err := range settings.checkLimits() {
		faults = append(faults, Fault{Message: err.Error()})
	}
	if settings.Webhook.PagerDutyKey != "" && settings.Webhook.URL == "" {
		faults = append(faults, Fault{Message: "webhook.pagerDutyKey needs webhook.url, which is that of PagerDuty's Events API"})
	}
	if len(faults) > 0 {
		return Settings{}, faults
	}
	return settings, nil
}

// settingsLoader checks each source as it adds it. Viper decides which source wins, but cannot say
// where a value came from.
type settingsLoader struct {
	table  []setting // bound to a scratch Settings
	layers *viper.Viper
	faults []document.Fault
}

func (l *settingsLoader) faultf(source, format string, args ...any) {
	l.faults = append(l.faults, document.Fault{Field: source, Message: fmt.Sprintf(format, args...)})
}

func (l *settingsLoader) addFile(path string) error {
	if path == "" {
		path = settingsFile
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	docs, faults := document.ReadFile(path)
	l.faults = append(l.faults, faults...)
	if len(docs) == 0 {
		return nil
	}
	var report decode.Report
	values := l.section(report.Root(docs[0]), "")
	if len(docs) > 1 {
		report.Add(document.Fault{Position: docs[1].Position, Message: "settings must be one document"})
	}
	l.faults = append(l.faults, report.Faults()...)
	return l.layers.MergeConfigMap(values)
}

// section checks the part of the file whose keys start with prefix, and returns it for viper.
func (l *settingsLoader) section(v decode.Value, prefix string) map[string]any {
	values := map[string]any{}
	var names []string
	for _, s := range l.table {
		rest, inside := strings.CutPrefix(s.key, prefix)
		name, _, nested := strings.Cut(rest, ".")
		if !inside || slices.Contains(names, name) {
			continue
		}
		names = append(names, name)
		switch field := v.Get(name); {
		case nested:
			values[name] = l.section(field, prefix+name+".")
		case field.Present():
			values[name] = s.read(field)
		}
	}
	v.Only(names...)
	return values
}

// read checks a setting in the file, and returns it as a variable would spell it.
func (s setting) read(field decode.Value) string {
	parts := []decode.Value{field}
	if s.list {
		parts = field.Items()
	}
	if s.limit && len(parts) == 0 {
		field.Faultf("%v", errEmptyLimit)
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text()
		if err := s.set(texts[i]); err != nil {
			part.Faultf("%v", err)
		}
	}
	return strings.Join(texts, ",")
}

func (l *settingsLoader) addEnvironment() error {
	var known []string
	for _, s := range l.table {
		names := s.variables()
		known = append(known, names...)
		var first string
		for _, name := range names {
			value := os.Getenv(name)
			if value == "" {
				continue
			}
			if err := s.set(value); err != nil {
				l.faultf(name, "%v", err)
			} else if first != "" && value != os.Getenv(first) {
				l.faultf(name, "disagrees with %s; unset one of them", first)
			}
			first = name
		}
		if err := l.layers.BindEnv(append([]string{s.key}, names...)...); err != nil {
			return err
		}
	}
	l.checkMisspelt(known)
	return nil
}

// checkMisspelt refuses only near misses. Other unknown variables are none of our business:
// Kubernetes sets INTERLOCK_PORT and more for a service named interlock.
func (l *settingsLoader) checkMisspelt(known []string) {
	suffixes := make([]string, len(known))
	for i, name := range known {
		suffixes[i] = strings.TrimPrefix(name, envPrefix)
	}
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(variable, "=")
		suffix, ours := strings.CutPrefix(name, envPrefix)
		if !ours || value == "" || slices.Contains(known, name) {
			continue
		}
		if meant, ok := decode.Closest(suffix, suffixes); ok {
			l.faultf(name, "unknown variable; did you mean %s%s?", envPrefix, meant)
		}
	}
}

func (l *settingsLoader) addFlags(flags *pflag.FlagSet) error {
	if flags == nil {
		return nil
	}
	for _, s := range l.table {
		flag := flags.Lookup(s.flag)
		if flag == nil || !flag.Changed {
			continue
		}
		if err := s.set(flag.Value.String()); err != nil {
			l.faultf("--"+s.flag, "%v", err)
		}
		if err := l.layers.BindPFlag(s.key, flag); err != nil {
			return err
		}
	}
	return nil
}
