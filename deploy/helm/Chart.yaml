apiVersion: v2
name: interlock
description: The Interlock worker, which runs the dangerous steps of operating a fleet as durable Temporal workflows
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
