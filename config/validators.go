package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
)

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

func validateListener(address string) error {
	if _, port, err := net.SplitHostPort(address); address != "" && (err != nil || port == "" || strings.Trim(port, "0123456789") != "") {
		return fmt.Errorf("must be HOST:PORT, such as 127.0.0.1:9464, not %.60q", address)
	}
	return nil
}

func validateQueue(queue string) error {
	parsed, err := url.Parse(queue)
	if queue != "" && (err != nil || parsed.Host == "" || strings.Trim(parsed.Path, "/") == "") {
		return fmt.Errorf("must be the queue's URL, such as https://sqs.us-east-1.amazonaws.com/111122223333/events, not %.80q", queue)
	}
	return nil
}

// QueueRegion returns the region that a queue's URL names, or "".
func QueueRegion(queueURL string) string {
	if parsed, err := url.Parse(queueURL); err == nil {
		for label := range strings.SplitSeq(parsed.Hostname(), ".") {
			if IsRegion(label) {
				return label
			}
		}
	}
	return ""
}

// validateURL does not quote the URL, since a webhook's is a secret.
func validateURL(address string) error {
	if parsed, err := url.Parse(address); address != "" && (err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
		return errors.New("must be an http or https URL")
	}
	return nil
}

func validateRegion(name string) error {
	if !IsRegion(name) {
		return fmt.Errorf("%.60q is not a region such as us-east-1", name)
	}
	return nil
}

func validateDocument(name string) error {
	if !documentPattern.MatchString(name) {
		return fmt.Errorf("%.60q is neither the name nor the ARN of an SSM document", name)
	}
	return nil
}

func validateHost(host string) error {
	if net.ParseIP(host) == nil && validateObjectName(host) != nil {
		return fmt.Errorf("%.70q must be a host's name in lower case, or its address, with no scheme or port", host)
	}
	return nil
}

var clusterPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,255}$`)

func validateCluster(name string) error {
	if !clusterPattern.MatchString(name) {
		return fmt.Errorf("%.80q is not the name of an ECS cluster", name)
	}
	return nil
}

var accountPattern = regexp.MustCompile(`^\d{12}$`)

func validateAccount(id string) error {
	if !accountPattern.MatchString(id) {
		return fmt.Errorf("%.60q is not the 12 digits of an AWS account's id", id)
	}
	return nil
}

var targetGroupPattern = regexp.MustCompile(`^arn:[a-z-]+:elasticloadbalancing:[a-z0-9-]+:\d+:targetgroup/\S+$`)

func validateTargetGroup(arn string) error {
	if arn != None && !targetGroupPattern.MatchString(arn) {
		return fmt.Errorf("%.120q is neither a target group's ARN nor none", arn)
	}
	return nil
}

func validateTag(tag string) error {
	if strings.HasPrefix(tag, "=") {
		return fmt.Errorf("%.60q must be KEY or KEY=VALUE", tag)
	}
	return nil
}
