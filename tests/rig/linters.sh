#!/usr/bin/env bash
# Installs the linters under $NVOVERLAY_RIG, unless these versions are there already.
set -euo pipefail
folder=${NVOVERLAY_RIG:?}/linters
# mypy reads pytest's types, for the runner's plugin.
packages=(actionlint cargo-deny=0.19 mypy=2.3 pytest ruff=0.16 shellcheck=0.11)

command -v micromamba >/dev/null || {
	echo "The linters need micromamba. Install it with: bash <(curl -L micro.mamba.pm/install.sh)" >&2
	exit 1
}
mkdir -p "${NVOVERLAY_RIG}"
exec {lock}>"${folder}.lock"
flock "${lock}"
[[ -f ${folder}.done && $(<"${folder}.done") == "${packages[*]}" ]] && exit
echo "rig: linters" >&2
rm -rf "${folder}"
micromamba create -qy -p "${folder}" -c conda-forge "${packages[@]}"
echo "${packages[*]}" >"${folder}.done"
