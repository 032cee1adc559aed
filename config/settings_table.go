package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// setting is one key, and how text from any source becomes its value.
type setting struct {
	key  string
	flag string // empty if it has none
	set  func(text string) error
}

// table lists the settings, each bound to its field of s.
func (s *Settings) table() []setting {
	return []setting{
		{key: "owner", flag: "owner", set: setText(&s.Owner, validateName)},
		{key: "temporal.address", flag: "address", set: setText(&s.Temporal.Address, validateAddress)},
		{key: "temporal.namespace", flag: "namespace", set: setText(&s.Temporal.Namespace, validateTrimmed)},
		{key: "temporal.taskQueue", flag: "task-queue", set: setText(&s.Temporal.TaskQueue, validateTaskQueue)},
		{key: "aws.rateShare", set: setShare(&s.AWS.RateShare)},
		{key: "aws.consistencyWindow", set: setDuration(&s.AWS.ConsistencyWindow)},
		{key: "poll.active", set: setDuration(&s.Poll.Active)},
		{key: "poll.idle", set: setDuration(&s.Poll.Idle)},
		{key: "poll.config", set: setDuration(&s.Poll.Config)},
	}
}

var wordBoundary = regexp.MustCompile(`([a-z])([A-Z])`)

// variables returns the setting's environment variables: TASK_QUEUE and TASKQUEUE both work.
func (s setting) variables() []string {
	name := func(key string) string { return envPrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_")) }
	return slices.Compact([]string{name(wordBoundary.ReplaceAllString(s.key, "${1}_$2")), name(s.key)})
}

func setText(field *string, validate func(string) error) func(string) error {
	return func(text string) error {
		*field = text
		return validate(text)
	}
}

func setDuration(field *time.Duration) func(string) error {
	return func(text string) error { return (*Duration)(field).UnmarshalText([]byte(text)) }
}

func setShare(field *float64) func(string) error {
	return func(text string) error {
		share, ok := decode.ParseNumber(text)
		if !ok || share <= 0 {
			return fmt.Errorf("must be a positive number such as 0.5, not %.60q", text)
		}
		*field = share
		return nil
	}
}

// validateTrimmed catches the stray space that would send work to a queue that nobody polls.
func validateTrimmed(text string) error {
	if text != strings.TrimSpace(text) {
		return fmt.Errorf("%.60q starts or ends with a space", text)
	}
	return nil
}

func validateTaskQueue(queue string) error {
	if queue == "" {
		return errors.New("must not be empty")
	}
	return validateTrimmed(queue)
}

func validateAddress(address string) error {
	if strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://") {
		return errors.New("must be HOST:PORT, such as 127.0.0.1:7233, not a URL")
	}
	return validateTrimmed(address)
}
