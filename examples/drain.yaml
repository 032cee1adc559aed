# Empties one instance: its Kubernetes node, ECS host and load balancer targets.
kind: Drain
region: us-east-1
instanceId: i-0a1b2c3d4e5f67890
then: keep # or terminate
drain:
  timeout: 15m
