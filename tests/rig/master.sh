#!/usr/bin/env bash
# master.sh OUT [TREE]: assembles the repository that stands in for ::gentoo.
# With TREE, a real ::gentoo, its eclasses and profiles take the place of ours.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
out=$1 tree=${2-}

# The test environment has only this Python.
pythons=$'PYTHON_TARGETS="-* python3_13"\nPYTHON_SINGLE_TARGET="-* python3_13"'

rm -rf "${out}"
cp -r "${here}/../master" "${out}"
cd "${out}"
mkdir -p licenses metadata profiles/nvoverlay-rig/{amd64,arm64}
printf 'masters =\nthin-manifests = true\n' >metadata/layout.conf
free=(
	Apache-2.0 Apache-2.0-with-LLVM-exceptions BSD BSD-2 Boost-1.0 GPL-2+ GPL-3+ ISC MIT MPL-2.0 Unicode-3.0 UoI-NCSA
	gcc-runtime-library-exception-3.1
)
for name in "${free[@]}" ISSL NVIDIA-CUDA NVIDIA-cuDNN; do
	echo "A stand-in for the text of ${name}." >"licenses/${name}"
done

while read -r name version slot iuse; do
	[[ ${name} == \#* ]] && continue
	mkdir -p "${name}"
	cat >"${name}/${name#*/}-${version}.ebuild" <<-EOF
		EAPI=8
		DESCRIPTION="Stands in for the package of this name"
		SLOT="${slot}"
		KEYWORDS="amd64 arm64"
		IUSE="${iuse}"
	EOF
done <"${here}/packages.txt"

if [[ -n ${tree} ]]; then
	cp -r "${tree}"/{eclass,licenses,profiles} .
	rm -rf profiles/updates
	echo gentoo >profiles/repo_name
	# A partial copy of the tree lacks most of the licences that its groups name.
	awk '!/^#/ { for (i = 2; i <= NF; i++) if ($i !~ /^@/) print "licenses/" $i }' profiles/license_groups | xargs touch
	for arch in amd64 arm64; do
		echo "../../default/linux/${arch}/23.0" >"profiles/nvoverlay-rig/${arch}/parent"
		echo '-*' >"profiles/nvoverlay-rig/${arch}/packages"
		echo 8 >"profiles/nvoverlay-rig/${arch}/eapi"
		echo "${pythons}" >"profiles/nvoverlay-rig/${arch}/make.defaults"
	done
	exit
fi

cd profiles
echo gentoo >repo_name
printf '%s\n' amd64 arm64 >arch.list
printf '%s - A global flag\n' debug examples python static-libs test >use.desc
mkdir desc
printf 'python3_%s - A version of Python\n' 12 13 14 | tee desc/python_{single_target,targets}.desc >/dev/null
echo "FREE ${free[*]}" >license_groups
find .. -name '*.ebuild' | cut -d/ -f2 | sort -u >categories
for arch in amd64 arm64; do
	echo "${arch} nvoverlay-rig/${arch} stable" >>profiles.desc
	echo 8 >"nvoverlay-rig/${arch}/eapi"
	echo "${arch}" >"nvoverlay-rig/${arch}/use.force"
	grep -vx "${arch}" arch.list >"nvoverlay-rig/${arch}/use.mask"
	cat >"nvoverlay-rig/${arch}/make.defaults" <<-EOF
		ARCH="${arch}"
		ACCEPT_KEYWORDS="${arch}"
		ACCEPT_LICENSE="-* @FREE"
		CHOST="x86_64-pc-linux-gnu"
		ELIBC="glibc"
		KERNEL="linux"
		USE_EXPAND="ELIBC KERNEL PYTHON_SINGLE_TARGET PYTHON_TARGETS"
		${pythons}
		USE_EXPAND_IMPLICIT="ARCH"
		USE_EXPAND_UNPREFIXED="ARCH"
		USE_EXPAND_VALUES_ARCH="amd64 arm64"
		IUSE_IMPLICIT="prefix"
	EOF
done
