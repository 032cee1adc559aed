package observed

import "time"

// PastDeployment is an entry of a service's deployment history, which ECS keeps for 90 days.
type PastDeployment struct {
	// TaskDefinition is empty if ECS no longer describes the deployment's service revision.
	TaskDefinition string
	// Status is that of the service deployment, such as SUCCESSFUL or ROLLBACK_SUCCESSFUL.
	Status  string
	Created time.Time
}

// DeploymentSuccessful is the status of a deployment whose revision took over the service.
const DeploymentSuccessful = "SUCCESSFUL"

// Served reports whether its revision took over the service.
func (d PastDeployment) Served() bool { return d.Status == DeploymentSuccessful }

// Stands reports whether it has been neither stopped nor rolled back.
func (d PastDeployment) Stands() bool {
	return d.Served() || d.Status == "PENDING" || d.Status == "IN_PROGRESS"
}
