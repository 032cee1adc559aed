# Three ActiveMQ Classic brokers, and the scripts that run, drain and verify one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: broker-scripts
  namespace: mq
data:
  serve.sh: |
    # Runs a broker for clients.
    source "${BASH_SOURCE%/*}/common.sh"
    run_broker "" "<transportConnector name='openwire' uri='tcp://$POD_IP:61616'/>"

  drain.sh: |
    # Forwards every queue to $RECEIVER, and exits 0 once all are empty.
    source "${BASH_SOURCE%/*}/common.sh"
    # With no limit on hops, since a message may have come here by an earlier drain.
    open_store "
      <networkConnector name='drain' uri='static:($RECEIVER)' staticBridge='true' messageTTL='-1'>
        <staticallyIncludedDestinations><queue physicalName='>'/></staticallyIncludedDestinations>
      </networkConnector>"

    while true; do
      survey queue size
      echo "messages left: $total$found"
      if ((total == 0)); then exit 0; fi
      sleep 1
    done

  verify.sh: |
    # Exits 0 only if the store, opened with no connection to any other broker, says that it holds nothing.
    source "${BASH_SOURCE%/*}/common.sh"
    shopt -s dotglob
    for entry in "$DATA"/*; do
      case ${entry##*/} in
        kahadb | runtime | lost+found) ;;
        *) fail "$entry is unknown, and may hold messages, such as scheduled ones" ;;
      esac
    done
    open_store ""

    survey queue size
    messages=$total
    echo "messages left: $total$found"
    # No client is connected, so any subscription is a durable one.
    survey topic consumerCount
    echo "durable subscriptions left: $total$found"
    ((messages == 0 && total == 0)) || fail "the store is not empty"

  common.sh: |
    set -euo pipefail
    : "${DATA:?}" "${POD_IP:?}"

    fail() {
      echo "$*" >&2
      exit 1
    }

    # run_broker NETWORK_CONNECTORS TRANSPORT_CONNECTORS replaces this shell with a broker on $DATA.
    run_broker() {
      local home=${ACTIVEMQ_HOME:-/usr/share/activemq} runtime=$DATA/runtime
      mkdir -p "$runtime"
      cat >"$runtime/activemq.xml" <<XML
    <beans xmlns="http://www.springframework.org/schema/beans">
      <broker xmlns="http://activemq.apache.org/schema/core" brokerName="$HOSTNAME" dataDirectory="$runtime" useJmx="false">
        <networkConnectors>$1</networkConnectors>
        <persistenceAdapter><kahaDB directory="$DATA/kahadb"/></persistenceAdapter>
        <plugins><statisticsBrokerPlugin/></plugins>
        <transportConnectors>$2<transportConnector name="stomp" uri="stomp://$POD_IP:61613"/></transportConnectors>
      </broker>
    </beans>
    XML
      # Debian's build logs with log4j 1, and keeps elsewhere the jars that render statistics.
      printf 'log4j.%s\n' rootLogger=WARN,out appender.out=org.apache.log4j.ConsoleAppender \
        appender.out.layout=org.apache.log4j.SimpleLayout >"$runtime/log4j.properties"
      exec java -Xmx512m -Dlog4j2.level=WARN -Dactivemq.{home,base}="$home" -Dactivemq.{conf,data}="$runtime" \
        -cp "$home/bin/activemq.jar:/usr/share/java/xstream.jar:/usr/share/java/jettison.jar" \
        org.apache.activemq.console.Main start "xbean:file:$runtime/activemq.xml?validate=false"
    }

    # open_store NETWORK_CONNECTORS runs a broker until the script ends, and connects descriptor 3 to it.
    open_store() {
      # On the wrong folder, a broker would make a new store and find it empty.
      [[ -s $DATA/kahadb/db.data ]] || fail "$DATA holds no message store"
      run_broker "$1" "" >&2 &
      broker=$!
      trap 'kill "$broker" 2>/dev/null && wait "$broker" || true' EXIT
      trap 'exit 143' TERM
      until { exec 3<>"/dev/tcp/$POD_IP/61613"; } 2>/dev/null; do
        kill -0 "$broker" 2>/dev/null || fail "the broker did not start"
        sleep 0.2
      done
      send CONNECT
      receive CONNECTED
      send SUBSCRIBE destination:/temp-queue/replies transformation:jms-map-xml
      # These make a queue and a topic that every true survey must list.
      send SUBSCRIBE "destination:/queue/$canary"
      send SUBSCRIBE "destination:/topic/$canary"
    }
    canary=scaledown.canary

    # send COMMAND HEADER... sends a STOMP frame.
    send() {
      printf '%s\n' "$@" "" >&3
      printf '\0' >&3
    }

    # receive COMMAND reads a STOMP frame into $frame.
    receive() {
      read -r -d '' -t 60 -u 3 frame || fail "the broker does not answer"
      [[ $frame == "$1"$'\n'* ]] || fail "the broker answered: $frame"
    }

    # survey queue|topic STATISTIC sums a statistic into $total, and lists in $found where it is not 0.
    survey() {
      local name listed=false space='[[:space:]]*'
      total=0 found=
      send SEND "destination:/$1/ActiveMQ.Statistics.Destination.>" reply-to:/temp-queue/replies \
        ActiveMQ.Statistics.Destination.List.End.With.Null:true
      # There is one reply for each destination, and then an empty one.
      while receive MESSAGE; [[ $frame != *$'\n\n<map/>' ]]; do
        [[ $frame =~ \>destinationName\</string\>$space\<string\>$1://([^<]+)\< ]] || fail "no name in: $frame"
        name=${BASH_REMATCH[1]}
        [[ $frame =~ \>$2\</string\>$space\<long\>([0-9]+)\< ]] || fail "no $2 in: $frame"
        if [[ $name == "$canary" ]]; then
          listed=true
        elif ((BASH_REMATCH[1] > 0)) && [[ $1/$name != topic/ActiveMQ.Advisory.* ]]; then
          total=$((total + BASH_REMATCH[1])) found+=" [$name: ${BASH_REMATCH[1]}]"
        fi
      done
      $listed || fail "the broker's list of ${1}s is not complete"
    }
---
# For clients, and for the drain.
apiVersion: v1
kind: Service
metadata:
  name: broker
  namespace: mq
spec:
  selector: {app: broker}
  ports:
    - {name: openwire, port: 61616}
    - {name: stomp, port: 61613}
---
# Gives each broker a name of its own.
apiVersion: v1
kind: Service
metadata:
  name: brokers
  namespace: mq
spec:
  clusterIP: None
  selector: {app: broker}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: broker
  namespace: mq
spec:
  replicas: 3
  serviceName: brokers
  selector:
    matchLabels: {app: broker}
  template:
    metadata:
      labels: {app: broker}
    spec:
      containers:
        - name: broker
          image: apache/activemq-classic:5.17.6
          command: [bash, /scripts/serve.sh]
          env:
            - {name: DATA, value: /data}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: openwire, containerPort: 61616}
            - {name: stomp, containerPort: 61613}
          readinessProbe:
            tcpSocket: {port: stomp} # The last to open.
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scripts, mountPath: /scripts}
      volumes:
        - name: scripts
          configMap: {name: broker-scripts}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
