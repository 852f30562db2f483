{% extends "skeleton.ebuild" %}
{% set eclasses = ["cuda-toolkit"] %}
{% set phase_owner = {
	"pkg_pretend": "nvidia-prebuilt", "pkg_setup": "nvidia-prebuilt", "src_unpack": "cuda-toolkit",
	"src_prepare": "cuda-toolkit", "src_install": "cuda-toolkit", "pkg_postinst": "cuda-toolkit",
} %}

{% block rdepend %}
<sys-devel/gcc-{{ cuda.support.gcc + 1 }}_pre[cxx]
{% if "clang" in iuse or "+clang" in iuse %}
clang? ( <llvm-core/clang-{{ cuda.support.clang + 1 }}_pre )
{% endif %}
{% endblock %}

{% block variables %}
CUDA_PREFIX="/opt/cuda{{ "" if build.default else "-${SLOT}" }}"
CUDA_MAX_GCC="{{ cuda.support.gcc }}"

{% include "build/binary.ebuild" %}
{% endblock %}

{% block before_tests %}
	local GPU_TEST_TREE="${S}"
{% endblock %}
