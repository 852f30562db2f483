# The little of ::gentoo's rocm.eclass that the examples use.

: "${ROCM_VERSION:?}"
IUSE="+amdgpu_targets_gfx1030"
ROCM_REQUIRED_USE="|| ( amdgpu_targets_gfx1030 )"
ROCM_USEDEP="amdgpu_targets_gfx1030(-)?"
