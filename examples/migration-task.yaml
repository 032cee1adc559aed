# Runs once as an ECS task, with the new image, before any service has that image.
kind: Migration
region: us-east-1
scope: prod-db
name: schema
version: "2026.12.1"
task:
  cluster: prod
  # The task takes this service's task definition, subnets, security groups and capacity.
  service: web
  container: app
  image: 111122223333.dkr.ecr.us-east-1.amazonaws.com/app:2026.12.1
  command: [./migrate, up]
  # Passwords come from the task definition's own secrets.
  environment: {LOCK_TIMEOUT: 5s}
dryRun:
  command: [./migrate, up, --dry-run]
timeout: 30m
