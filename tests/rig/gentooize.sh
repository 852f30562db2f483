#!/usr/bin/env bash
# Makes a Debian-like root behave like a stage3. Run this script inside the root, after Portage is in /opt/portage.
set -euo pipefail

id portage &>/dev/null || useradd --system --user-group --home-dir /var/lib/portage/home portage
ln -sfn /opt/portage/share /share
ln -sfn tar /usr/bin/gtar

# From a venv, Portage takes the venv for its prefix unless told otherwise.
for tool in emerge ebuild egencache emaint env-update portageq quickpkg pkgcheck pkgdev; do
	printf '#!/bin/sh\nPORTAGE_OVERRIDE_EPREFIX= exec /opt/portage/bin/%s "$@"\n' "${tool}" >"/usr/bin/${tool}"
	chmod +x "/usr/bin/${tool}"
done

mkdir -p /etc/portage/repos.conf /etc/env.d /var/db/{pkg,repos/gentoo} /var/cache/distfiles
ln -sfn /var/db/repos/gentoo/profiles/nvoverlay-rig/amd64 /etc/portage/make.profile
cat >/etc/portage/make.conf <<-'EOF'
	GENTOO_MIRRORS=""
	FEATURES="-news"
	BINPKG_COMPRESS_FLAGS="-1"
EOF
cat >/etc/portage/repos.conf/gentoo.conf <<-'EOF'
	[DEFAULT]
	main-repo = gentoo

	[gentoo]
	location = /var/db/repos/gentoo
	auto-sync = no
	sync-type =
	sync-uri =
EOF
cat >/etc/env.d/00basic <<-'EOF'
	PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
	LDPATH="/usr/lib/x86_64-linux-gnu"
EOF

# cuda.eclass and nvcc's wrapper look for compilers where Gentoo's gcc puts them.
gcc_bin=/usr/x86_64-pc-linux-gnu/gcc-bin/$(gcc -dumpversion)
mkdir -p "${gcc_bin}"
for tool in gcc g++; do
	ln -sfn "$(realpath "/usr/bin/${tool}")" "${gcc_bin}/${tool}"
done
for tool in gcc g++ ar nm ranlib strip objcopy readelf pkg-config; do
	ln -sfn "${tool}" "/usr/bin/x86_64-pc-linux-gnu-${tool}"
done

# Gentoo's Python installs into site-packages, and Debian's below /usr/local.
python=$(basename "$(realpath /usr/bin/python3)")
sed -i "s/prefix_scheme = 'posix_local'/prefix_scheme = 'posix_prefix'/" "$(python3 -c 'import sysconfig as it; print(it.__file__)')"
echo "/usr/lib/${python}/site-packages" >/usr/lib/python3/dist-packages/gentoo.pth
# meson.eclass calls this program to turn shell words into a Meson array.
cat >/usr/bin/meson-format-array <<-'EOF'
	#!/usr/bin/python3
	import shlex, sys
	print([word for argument in sys.argv[1:] for word in shlex.split(argument)])
EOF
chmod +x /usr/bin/meson-format-array

while read -r name version slot iuse; do
	case ${name} in
		\#*) continue ;;
		sys-devel/gcc) [[ -d /usr/x86_64-pc-linux-gnu/gcc-bin/${slot} ]] || continue ;;
		dev-lang/python) [[ -x /usr/bin/python${slot} ]] || continue ;;
	esac
	entry=/var/db/pkg/${name}-${version}
	mkdir -p "${entry}"
	: >"${entry}/CONTENTS"
	for field in EAPI=8 "SLOT=${slot}" "IUSE=${iuse}" "USE=${iuse//+/}" KEYWORDS=amd64 COUNTER=1 repository=gentoo; do
		echo "${field#*=}" >"${entry}/${field%%=*}"
	done
done <"$(dirname "$0")/packages.txt"

grep -v '^#' "$(dirname "$0")/providers.txt" | while read -ra names; do
	sonames=$(dpkg --listfiles "${names[@]:1}" | grep '/lib/.*\.so' | xargs scanelf -qF '%S#F' | sort -u | xargs)
	for entry in "/var/db/pkg/${names[0]}"-[0-9]*; do
		echo "x86_64: ${sonames}" >"${entry}/PROVIDES"
	done
done
