# Takes the brokers of broker.yaml down to one, and moves the others' messages to it.
kind: ScaleDown
namespace: mq
statefulSet: broker
replicas: 1
receivers: {service: broker}
drainPod:
  containers:
    - name: drain
      image: apache/activemq-classic:5.17.6
      command: [bash, /scripts/drain.sh]
      env:
        - {name: DATA, value: /data}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: RECEIVER, value: "tcp://$(BROKER_SERVICE_HOST):$(BROKER_SERVICE_PORT_OPENWIRE)"}
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: scripts, mountPath: /scripts}
verifyPod:
  containers:
    - name: verify
      image: apache/activemq-classic:5.17.6
      command: [bash, /scripts/verify.sh]
      env:
        - {name: DATA, value: /data}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: scripts, mountPath: /scripts}
volumes: delete
attempts: 3
timeout: 30m
