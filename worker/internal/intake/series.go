package intake

// messageTypes are all that parse calls a message.
var messageTypes = []string{
	"spot_interruption", "capacity_reservation_interruption", "rebalance_recommendation", "state_change",
	"scheduled_change", "scheduled_change_closed", "health_other_service", "health_other_category",
	"asg_terminate", "asg_launch", "asg_test_notification",
	"spot_fleet_state_change", "ec2_fleet_state_change",
	"ecs_task_state_change", "ecs_container_instance_state_change",
	"malformed", "unknown",
}

// startSeries shows zeros, since Prometheus sees no increase in a series that begins at 1.
func (in *Intake) startSeries() {
	// An alert can then tell a queue that is never read from none.
	in.Metrics.Calls.Expect("SQS", "ReceiveMessage")
	for _, messageType := range messageTypes {
		in.Metrics.Received.WithLabelValues(messageType)
	}
}
