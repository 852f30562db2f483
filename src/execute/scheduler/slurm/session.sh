# shellcheck shell=sh disable=SC3067 # dash and bash both have test -O.
# Each Slurm job starts with this script. A job inherits the variables of a login session, but a compute node has no
# such session. Rootless podman fails if XDG_RUNTIME_DIR names no folder, and podman 4.3 may fail to commit if the
# variable is unset.
user=$(id -u)
if [ "${user}" != 0 ] && [ ! -O "${XDG_RUNTIME_DIR-}" ]; then
	unset DBUS_SESSION_BUS_ADDRESS
	export XDG_RUNTIME_DIR="/run/user/${user}"
	if [ ! -O "${XDG_RUNTIME_DIR}" ]; then
		# podman's store remembers this folder. So the folder must not be below TMPDIR, which may differ for each job.
		XDG_RUNTIME_DIR=/tmp/podman-run-${user}
		mkdir -m 700 "${XDG_RUNTIME_DIR}" 2>/dev/null
		if [ -L "${XDG_RUNTIME_DIR}" ] || [ ! -O "${XDG_RUNTIME_DIR}" ]; then
			echo "${XDG_RUNTIME_DIR} is not a folder of this user; ask an administrator to remove it from $(uname -n)" >&2
			exit 1
		fi
	fi
fi
