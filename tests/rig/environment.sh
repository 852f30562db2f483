# shellcheck shell=bash
# Points podman, docker and Slurm at the test environment's state, so that the tests never touch the host's.
export CONTAINERS_CONF=${NVOVERLAY_RIG}/containers.conf
export CONTAINERS_STORAGE_CONF=${NVOVERLAY_RIG}/storage.conf
export DOCKER_HOST=unix://${NVOVERLAY_RIG}/run/docker.sock
export SLURM_CONF=${NVOVERLAY_RIG}/run/slurm.conf

# These settings also work where there is no systemd, and on hybrid cgroups.
cat >"${CONTAINERS_CONF}" <<-EOF
	[containers]
	default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]

	[engine]
	runtime = "runc"
	cgroup_manager = "cgroupfs"
	events_logger = "file"
	tmp_dir = "${NVOVERLAY_RIG}/podman/tmp"
EOF
cat >"${CONTAINERS_STORAGE_CONF}" <<-EOF
	[storage]
	driver = "overlay"
	graphroot = "${NVOVERLAY_RIG}/podman/storage"
	runroot = "${NVOVERLAY_RIG}/podman/run"
EOF
