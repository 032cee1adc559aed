package local

import "github.com/interlock-ops/interlock/internal/sandbox"

// addExamples gives a sandbox what the example of a release names.
func addExamples(cloud *sandbox.Cloud) {
	const cluster = "prod"
	cloud.AddCluster(cluster)
	for _, name := range []string{"api", "web"} {
		definition := cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: name, Image: "shop/" + name + ":1.0", CPU: 256, Memory: 512})
		cloud.AddService(sandbox.Service{Cluster: cluster, Name: name, TaskDefinition: definition, Desired: 2, Fargate: true})
	}
	cloud.SetAlarm(sandbox.Alarm{Name: "shop-5xx", State: "OK"})
}
