package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

// AlarmState returns the state of a metric alarm or a composite one. It is empty if CloudWatch lists neither.
func (r *Region) AlarmState(ctx context.Context, name string) (string, error) {
	// Without the types, CloudWatch leaves composite alarms out.
	reply, err := r.watch.DescribeAlarms(ctx, &cloudwatch.DescribeAlarmsInput{
		AlarmNames: []string{name},
		AlarmTypes: []types.AlarmType{types.AlarmTypeMetricAlarm, types.AlarmTypeCompositeAlarm},
	})
	if err != nil {
		return "", err
	}
	for _, alarm := range reply.MetricAlarms {
		if aws.ToString(alarm.AlarmName) == name {
			return string(alarm.StateValue), nil
		}
	}
	for _, alarm := range reply.CompositeAlarms {
		if aws.ToString(alarm.AlarmName) == name {
			return string(alarm.StateValue), nil
		}
	}
	return "", nil
}
