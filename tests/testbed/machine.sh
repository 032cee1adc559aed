#!/bin/bash
# One machine's init. It runs in the folder that machines.go has prepared, and in namespaces of its own.
# Its arguments are the kubelet's.
set -euo pipefail

hostname "$NODE"
for folder in var/lib var/log srv; do
	mkdir -p "$folder"
	mount --bind "$folder" "/$folder"
done
mount -t tmpfs tmpfs /run
mount --bind machine-id /etc/machine-id
mount --bind /dev/null /dev/kmsg
umount --recursive /sys
mount -t sysfs -o ro sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup

# No namespace covers these settings, so the kubelet is shown the values that it wants, and cannot reach the real ones.
for folder in fs kernel vm; do
	mount --bind -o ro "/proc/sys/$folder" "/proc/sys/$folder"
done
while read -r setting value; do
	echo "$value" >"/run/${setting##*/}"
	mount --bind "/run/${setting##*/}" "/proc/sys/$setting"
done <<END
kernel/keys/root_maxbytes 25000000
kernel/keys/root_maxkeys 1000000
kernel/panic 10
kernel/panic_on_oops 1
vm/overcommit_memory 1
vm/panic_on_oom 0
END
mount --make-rshared /

mkdir cni
cat >cni/pods.conflist <<END
{"name": "pods", "cniVersion": "0.4.0", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "$PODS", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END

# Limits are not enforced, so that this needs neither the host's cgroup controllers nor CAP_SYS_RESOURCE.
cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
disable_apparmor = true
disable_cgroup = true
restrict_oom_score_adj = true
sandbox_image = "$PAUSE"

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$(dirname "$(command -v containerd)")/../lib/cni"
conf_dir = "$PWD/cni"
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
evictionHard: {memory.available: 0%}
failSwapOn: false
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
maxOpenFiles: $(ulimit -Hn)
oomScoreAdj: 0
protectKernelDefaults: true
resolvConf: ""
volumePluginDir: /var/lib/plugins
END

containerd --config containerd.toml --log-level warn &
until ctr version >/dev/null 2>&1; do sleep 0.1; done
for image in "$IMAGES"/*.tar; do
	ctr --namespace k8s.io images import "$image"
done
kubelet --config kubelet.yaml "$@" &
wait -n
