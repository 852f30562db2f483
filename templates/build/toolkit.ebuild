{% extends "skeleton.ebuild" %}

{% block variables %}
CUDA_PREFIX="/opt/cuda{{ "" if build.default else "-${SLOT}" }}"
CUDA_MAX_GCC="{{ cuda.support.gcc }}"

{% include "build/binary.ebuild" %}
{% endblock %}

{% block before_tests %}
	local GPU_TEST_TREE="${S}"
	local -x COMPAT_GCC={{ cuda.support.gcc }} COMPAT_CLANG={{ cuda.support.clang }}
	local -x COMPAT_SM="{{ cuda.support.sm | join(" ") }}"
{% endblock %}
