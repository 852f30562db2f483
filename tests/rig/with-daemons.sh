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
mkdir -p "${run}" /run/cdi
mount -t tmpfs -o mode=755 tmpfs "${run}"
mount -t tmpfs tmpfs /run/cdi

logs=${rig}
# shellcheck source=tests/rig/daemons.sh
source "${here}/daemons.sh"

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
start dockerd dockerd --config-file "${run}/daemon.json" --host "${DOCKER_HOST}" --data-root "${rig}/docker" \
	--exec-root "${run}/docker" --pidfile "${run}/docker.pid" --bridge=none --iptables=false --ip-forward=false \
	--default-ulimit nofile=4096:4096

await docker info
# The layers of earlier tests are removed, because their caches are gone.
for engine in podman docker; do
	"${engine}" ps --all --quiet | xargs --no-run-if-empty "${engine}" rm --force >/dev/null
	"${engine}" images --format '{{.Repository}}:{{.Tag}}' localhost/nvoverlay-layer |
		xargs --no-run-if-empty "${engine}" rmi >/dev/null
done
docker image inspect localhost/nvoverlay-rig &>/dev/null || docker import "${rig}/root.tar" localhost/nvoverlay-rig
"${here}/with-slurm.sh" 6817 "${logs}" "$@"
