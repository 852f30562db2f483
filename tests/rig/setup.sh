#!/usr/bin/env bash
# Builds the test environment under $NVOVERLAY_RIG. Each part is kept until its function or its files change.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
rig=${NVOVERLAY_RIG:?}
root=${rig}/root
toolkits=${here}/../fixtures/frozen/dev-util/cuda/lock.json

# once NAME [FILE...]: runs the function NAME, unless it already ran with the same text and files.
once() {
	local stamp=${rig}/$1.done recipe
	recipe=$({ declare -f "$1"; cat /dev/null "${@:2}"; } | sha256sum)
	[[ -f ${stamp} && $(head -n 1 "${stamp}") == "${recipe}" ]] && return
	echo "rig: $1" >&2
	"$1"
	# The date changes the stamp, so each part that depends on this stamp is built again too.
	printf '%s\n' "${recipe}" "$(date)" >"${stamp}"
}

host_packages() {
	local wanted=(
		bindfs bubblewrap chromium debootstrap docker-registry docker.io git gnupg iproute2 mariadb-server munge
		openssh-client podman runc shellcheck slurm-client slurmctld slurmd slurmdbd systemd time uidmap xz-utils zstd
	)
	[[ $(dpkg-query -W -f '${db:Status-Status}\n' "${wanted[@]}" 2>&1 | sort -u) == installed ]] && return
	apt-get update -q
	DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${wanted[@]}"
}

# Runs a command in the root folder, with the host's settings for reaching package servers.
in_root() {
	bwrap --bind "${root}" / --dev /dev --proc /proc --setenv PATH /usr/sbin:/usr/bin --unsetenv PIP_FIND_LINKS \
		--ro-bind /etc/ssl/certs /etc/ssl/certs --ro-bind /etc/resolv.conf /etc/resolv.conf \
		--ro-bind /etc/hosts /etc/hosts --ro-bind "${here}" /mnt "$@"
}

# Debian trixie has the glibc 2.41 that CUDA's headers clash with, and Catch2 3.
debian_root() {
	local packages=(
		bzip2 ca-certificates ccache cmake file g++ gawk git gnupg libcatch2-dev libgtest-dev make ninja-build
		nlohmann-json3-dev patch patchelf pax-utils pkgconf python3 python3-pytest python3-venv wget xz-utils zstd
		meson python3-setuptools python3-wheel ibverbs-providers libdw1t64 libnuma1 libopenblas0-pthread librdmacm1t64
	)
	rm -rf "${root}"
	debootstrap --variant=minbase --include="$(IFS=,; echo "${packages[*]}")" trixie "${root}"
	rm -rf "${root}"/var/cache/apt/archives/*.deb "${root}"/usr/share/{doc,locale,man}
}

portage() {
	in_root python3 -m venv --clear /opt/portage
	in_root /opt/portage/bin/pip install -q -r /mnt/requirements.txt
	# Gentoo's Python eclasses build wheels with this, in the system's Python.
	in_root /opt/portage/bin/pip install -q --upgrade --target /usr/lib/python3/dist-packages gpep517
	in_root bash /mnt/gentooize.sh
}

podman_image() {
	tar -C "${root}" -cf "${rig}/root.tar" .
	podman rmi --all --force
	podman import --quiet "${rig}/root.tar" localhost/nvoverlay-rig
	rm -rf "${rig}/docker"
}

# Fetches the real compilers, runtimes and libraries from which standins.py makes archives.
nvidia_files() {
	local release wheel
	rm -rf "${rig}/nvidia"
	for release in 12.9 13.0; do
		micromamba create -qy -p "${rig}/nvidia/cuda-${release}" -c conda-forge "cuda-version=${release}" \
			cuda-nvcc-tools cuda-nvvm-impl cuda-cuobjdump cuda-nvdisasm \
			cuda-{nvcc-dev,cudart-dev,cudart-static,driver-dev}_linux-64
	done
	micromamba create -qy -p "${rig}/nvidia/cudss-dev" -c conda-forge --no-deps libcudss-dev=0.7.1
	for wheel in nvidia-{cuda-nvcc==13.0.88,cudnn-cu13==9.14.0.64,cudss-cu13==1.0.0.35} tensorrt-lean-cu13-libs==10.16.1.11; do
		in_root --bind "${rig}/nvidia" /srv /opt/portage/bin/pip install -q --no-deps --no-cache-dir \
			--target "/srv/${wheel%==*}" "${wheel}"
	done
}

standins() {
	rm -rf "${rig}/standins"
	mkdir "${rig}/standins"
	in_root --bind "${rig}" /srv python3 -B /mnt/standins.py /srv/nvidia /srv/standins
}

fetch_compilers() {
	in_root --bind "${rig}/compilers" /srv --tmpfs /tmp --ro-bind "$(command -v micromamba)" /tmp/micromamba \
		python3 -B /mnt/compilers.py "$1" /srv <"${toolkits}"
}

# Fetches the real compilers of the usual frozen toolkits, with the gccs and the glibc that they must work with.
compilers() {
	rm -rf "${rig}/compilers"
	mkdir "${rig}/compilers"
	fetch_compilers usual
}

other_compilers() {
	fetch_compilers other
}

"${here}/linters.sh"
exec {lock}>"${rig}/setup.lock"
flock "${lock}"
host_packages
# shellcheck source=tests/rig/environment.sh
source "${here}/environment.sh"
once debian_root
once portage "${rig}/debian_root.done" "${here}"/{requirements.txt,gentooize.sh,packages.txt,providers.txt}
once podman_image "${rig}/portage.done"
# The compilers take longest and need none of the other parts, so they are fetched in the background.
once compilers "${toolkits}" "${here}"/{archives,compilers,downloads,real_files}.py &
compilers=$!
once nvidia_files
once standins "${rig}/nvidia_files.done" "${here}"/{archives,standins}.py
wait "${compilers}"
[[ -z ${NVOVERLAY_LONG-} ]] || once other_compilers "${rig}/compilers.done"
mkdir -p "${rig}/driver"
in_root --bind "${rig}/driver" /srv gcc -Wall -Wextra -Werror -shared -fPIC -xc - -o /srv/libcuda.so.1 \
	<"${here}/../doubles/libcuda.c"
"${here}/master.sh" "${rig}/gentoo" "${NVOVERLAY_GENTOO_TREE-}"
# The real ::gentoo comes with this cache. Without it, Portage would run each ebuild again in every container.
in_root --unshare-net --tmpfs /var/cache --tmpfs /var/tmp --bind "${rig}/gentoo" /var/db/repos/gentoo \
	egencache --update --repo gentoo --jobs "$(nproc)"
cargo fetch --quiet --locked --manifest-path "${here}/../fixtures/cudarc-user/Cargo.toml"
