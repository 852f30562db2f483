#!/usr/bin/env bash
# Runs a command with dockerd, a one-node Slurm and a CDI file, in namespaces that reach only loopback.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
rig=${NVOVERLAY_RIG:?}
run=${rig}/run
if [[ -z ${NVOVERLAY_IN_NAMESPACE-} ]]; then
	NVOVERLAY_IN_NAMESPACE=1 exec unshare --net --mount "$0" "$@"
fi

# shellcheck source=tests/rig/environment.sh
source "${here}/environment.sh"
export PATH=${here}/../doubles:${PATH}
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
ip link set lo up
# Slurm resolves names with AI_ADDRCONFIG, which does not count 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
mkdir -p "${run}" /run/cdi
mount -t tmpfs -o mode=755 tmpfs "${run}"
mount -t tmpfs tmpfs /run/cdi

daemons=()
trap 'kill "${daemons[@]}"; wait' EXIT
start() {
	"$@" &>"${rig}/$1.log" &
	daemons=($! "${daemons[@]}")
}
await() {
	for _ in {1..300}; do
		"$@" &>/dev/null && return
		sleep 0.2
	done
	echo "rig: '$*' never succeeded; see ${rig}/*.log" >&2
	return 1
}

# The nodes are for the group video alone, as on Gentoo.
node() {
	printf '{"path": "/dev/%s", "type": "c", "major": 1, "minor": 3, "fileMode": 432, "uid": 0, "gid": 44}' "$1"
}
cat >/run/cdi/nvidia.json <<-EOF
	{"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu",
	 "devices": [{"name": "0", "containerEdits": {"deviceNodes": [$(node nvidia0)]}},
	             {"name": "1", "containerEdits": {"deviceNodes": [$(node nvidia1)]}}],
	 "containerEdits": {"deviceNodes": [$(node nvidiactl), $(node nvidia-uvm)],
	  "mounts": [{"hostPath": "${rig}/driver/libcuda.so.1", "containerPath": "/usr/lib/x86_64-linux-gnu/libcuda.so.1",
	              "options": ["ro", "bind"]}]}}
EOF

echo '{}' >"${run}/daemon.json"
start dockerd --config-file "${run}/daemon.json" --host "${DOCKER_HOST}" --data-root "${rig}/docker" \
	--exec-root "${run}/docker" --pidfile "${run}/docker.pid" --bridge=none --iptables=false --ip-forward=false \
	--default-ulimit nofile=4096:4096

host=$(hostname -s)
mkdir "${run}"/{state,spool}
cat >"${SLURM_CONF}" <<-EOF
	ClusterName=rig
	SlurmctldHost=${host}(127.0.0.1)
	SlurmUser=root
	AuthInfo=socket=${run}/munge.socket
	StateSaveLocation=${run}/state
	SlurmdSpoolDir=${run}/spool
	SlurmctldPidFile=${run}/slurmctld.pid
	SlurmdPidFile=${run}/slurmd.pid
	ProctrackType=proctrack/linuxproc
	SelectType=select/cons_tres
	SlurmdParameters=config_overrides
	SchedulerParameters=batch_sched_delay=0,sched_interval=1
	GresTypes=gpu
	NodeName=${host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=65536 Gres=gpu:big:1,gpu:small:1
	PartitionName=gpu Nodes=ALL Default=YES
EOF
mknod "${run}/gpu0" c 1 3
mknod "${run}/gpu1" c 1 5
printf 'Name=gpu Type=%s File=%s\n' big "${run}/gpu0" small "${run}/gpu1" >"${run}/gres.conf"
mungekey --create --keyfile "${run}/munge.key"
start munged --foreground --force --key-file "${run}/munge.key" --socket "${run}/munge.socket" \
	--pid-file "${run}/munge.pid" --seed-file "${run}/munge.seed"
await test -S "${run}/munge.socket"
start slurmctld -D
start slurmd -D

await docker info
# The layers of earlier tests, whose caches are gone.
for engine in podman docker; do
	"${engine}" ps --all --quiet | xargs --no-run-if-empty "${engine}" rm --force >/dev/null
	"${engine}" images --format '{{.Repository}}:{{.Tag}}' localhost/nvoverlay-layer |
		xargs --no-run-if-empty "${engine}" rmi >/dev/null
done
docker image inspect localhost/nvoverlay-rig &>/dev/null || docker import "${rig}/root.tar" localhost/nvoverlay-rig
await sh -c 'sinfo --noheader | grep -q idle'
"$@"
