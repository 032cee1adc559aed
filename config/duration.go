package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// Duration is a positive length of time, written with a unit: "90s", "15m", "1h30m". The zero
// value means that none was given.
type Duration time.Duration

// String formats d as a person would write it: "1h" rather than "1h0m0s".
func (d Duration) String() string {
	s := time.Duration(d).String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	s := strings.TrimSpace(string(text))
	parsed, err := time.ParseDuration(s)
	switch {
	case err == nil && parsed > 0:
		*d = Duration(parsed)
		return nil
	case err == nil:
		return errors.New("must be positive")
	}
	if _, ok := decode.ParseNumber(s); ok {
		return fmt.Errorf("add a unit to %.20s, such as %.20[1]ss or %.20[1]sm", s)
	}
	return fmt.Errorf("%.60q is not a duration; write it like 90s, 15m or 1h30m", s)
}

// UnmarshalJSON implements [json.Unmarshaler], so that a bare number is told to add a unit.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	return d.UnmarshalText([]byte(text))
}
