# A substitute for ::gentoo's rocm.eclass, with only the parts that the examples use.

: "${ROCM_VERSION:?}"
IUSE="+amdgpu_targets_gfx1030"
ROCM_REQUIRED_USE="|| ( amdgpu_targets_gfx1030 )"
ROCM_USEDEP="amdgpu_targets_gfx1030(-)?"
