package sandbox

import (
	"slices"

	"github.com/aws/smithy-go/encoding/cbor"
)

// Alarm is a CloudWatch alarm. Its State is OK, ALARM or INSUFFICIENT_DATA.
type Alarm struct {
	Name, State string
	Composite   bool
}

// SetAlarm creates an alarm, or replaces the one of its name.
func (c *Cloud) SetAlarm(alarm Alarm) {
	defer c.lock()()
	c.alarms[alarm.Name] = alarm
}

type alarmsInput struct{ AlarmNames, AlarmTypes []string }

type alarmList []Alarm

// describeAlarms lists only metric alarms unless it is asked for composite ones, as CloudWatch does.
func (c *Cloud) describeAlarms(_ request, in alarmsInput) (any, error) {
	wantsMetric := len(in.AlarmTypes) == 0 || slices.Contains(in.AlarmTypes, "MetricAlarm")
	wantsComposite := slices.Contains(in.AlarmTypes, "CompositeAlarm")
	var found alarmList
	for _, name := range in.AlarmNames {
		alarm, exists := c.alarms[name]
		if exists && (alarm.Composite && wantsComposite || !alarm.Composite && wantsMetric) {
			found = append(found, alarm)
		}
	}
	return found, nil
}

func (l alarmList) cbor() cbor.Map {
	var metric, composite cbor.List
	for _, alarm := range l {
		item := cbor.Map{"AlarmName": cbor.String(alarm.Name), "StateValue": cbor.String(alarm.State)}
		if alarm.Composite {
			composite = append(composite, item)
		} else {
			metric = append(metric, item)
		}
	}
	return cbor.Map{"MetricAlarms": metric, "CompositeAlarms": composite}
}
