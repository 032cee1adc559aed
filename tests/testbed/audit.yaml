apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - level: RequestResponse
    verbs: [create, update, patch, delete]
    resources:
      - {group: "", resources: [nodes, nodes/status, pods, pods/status, persistentvolumes, persistentvolumes/status, persistentvolumeclaims]}
      - {group: apps, resources: [statefulsets, statefulsets/scale]}
      - {group: snapshot.storage.k8s.io, resources: [volumesnapshots, volumesnapshots/status]}
  - level: Metadata
    users: ["system:serviceaccount:interlock:interlock"]
