#!/usr/bin/env bash
# as-user.sh HOME COMMAND...: gives HOME to an ordinary user with a range of ids, and runs the command as that user.
# The user exists only in this mount namespace, so the host's own files stay as they are.
set -euo pipefail
home=$1 id=4321
if [[ -z ${NVOVERLAY_AS_USER-} ]]; then
	NVOVERLAY_AS_USER=1 exec unshare --mount "$0" "$@"
fi

mount -t tmpfs tmpfs /mnt
add_line() {
	{ cat "/etc/$1" && echo "$2"; } >"/mnt/$1"
	mount --bind "/mnt/$1" "/etc/$1"
}
add_line passwd "bot:x:${id}:${id}::${home}:/bin/bash"
add_line group "bot:x:${id}:"
add_line subuid bot:7000000:65536
add_line subgid bot:7000000:65536

# Without root, podman cannot make device nodes, and binds the host's.
cp --archive --one-file-system /dev /mnt/dev
for node in nvidia0 nvidiactl nvidia-uvm; do
	mknod --mode 666 "/mnt/dev/${node}" c 1 3
done
mount --rbind /dev/pts /mnt/dev/pts
mount -t tmpfs tmpfs /mnt/dev/shm
mount --rbind /mnt/dev /dev

mkdir -p "${home}"/{run,.config/containers}
grep -v tmp_dir "${CONTAINERS_CONF}" >"${home}/.config/containers/containers.conf"
printf '[storage]\ndriver = "overlay"\n' >"${home}/.config/containers/storage.conf"
find "${home}" -user root -exec chown --no-dereference bot:bot {} +
docker_group=$(stat -c %g "${DOCKER_HOST#unix://}")
portage_group=250
exec setpriv --reuid bot --regid bot --groups "${docker_group},${portage_group}" \
	env -u CONTAINERS_CONF -u CONTAINERS_STORAGE_CONF HOME="${home}" XDG_RUNTIME_DIR="${home}/run" "${@:2}"
