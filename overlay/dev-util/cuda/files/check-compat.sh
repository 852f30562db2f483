#!/usr/bin/env bash
# Fails if compat.yaml promises more than the nvcc on PATH can do. A row that promises less harms nobody.
set -euo pipefail

header=$(dirname "$(realpath "$(command -v nvcc)")")/../include/crt/host_config.h
gcc=$(grep -m 1 -oP '#if __GNUC__ > \K\d+' "${header}")
refused_clang=$(grep -m 1 -oP '! clang version must be less than \K\d+' "${header}")
clang=$(( refused_clang - 1 ))
sm=$(nvcc --list-gpu-code | sed s/sm_// | sort -n | xargs)
echo "nvcc has gcc: ${gcc}, clang: ${clang}, sm: [${sm// /, }]"

status=0
overstated() {
	echo "compat.yaml promises $1, which this nvcc does not support" >&2
	status=1
}
(( ${COMPAT_GCC:?} <= gcc )) || overstated "gcc ${COMPAT_GCC}"
(( ${COMPAT_CLANG:?} <= clang )) || overstated "clang ${COMPAT_CLANG}"
# Only the two ends of a range are checked, because not every number between them is a GPU architecture.
for number in ${COMPAT_SM//-/ }; do
	[[ " ${sm} " == *" ${number} "* ]] || overstated "sm_${number}"
done
exit "${status}"
