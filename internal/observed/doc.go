// Package observed has what reads of AWS and Kubernetes return: instances, fleets, nodes, pods, tasks and
// services. It knows no client type, so that rules and workflows can use it.
package observed
