# As much of a VolumeSnapshot as the stand-in node serves.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshots.snapshot.storage.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, a stand-in for tests
spec:
  group: snapshot.storage.k8s.io
  scope: Namespaced
  names: {kind: VolumeSnapshot, plural: volumesnapshots}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [source]
              properties:
                volumeSnapshotClassName: {type: string, minLength: 1}
                source:
                  type: object
                  required: [persistentVolumeClaimName]
                  properties:
                    persistentVolumeClaimName: {type: string}
            status:
              type: object
              properties:
                readyToUse: {type: boolean}
                error:
                  type: object
                  properties:
                    message: {type: string}
