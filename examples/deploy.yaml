# Rolls a service to a new image, clears tasks that do not stop, and goes back if that takes too long.
kind: Deploy
region: us-east-1
cluster: prod
service: web
container: app
image: web:2.4.1
stuck: {allow: [stopTask, killContainers, restartAgent]}
timeout: 30m
rollback: true
