{% extends "skeleton.ebuild" %}
{% import "macros.ebuild" as write %}

{% block variables %}
{% if build.library %}
CUDA_TOOLKIT="{{ cuda.toolkit }}"
{{ write.array("CUDA_LIBRARY_ENV", cuda.env) -}}
{% endif %}
{% endblock %}

{% block src_prepare %}
{% if functions | selectattr("is_reclaimed") | list %}
	default
{% endif %}
{% endblock %}

{% block src_compile %}
	MY_MAKE_ARGS=(
{% for name, value in build.variables | items %}
		{{ name }}={{ value | expansion }}
{% endfor %}
	)
{% if build.gencode %}
	[[ -n ${CUDAARCHS} ]] && MY_MAKE_ARGS+=( {{ build.gencode }}="$(cuda-gencode_flags)" )
{% endif %}
	{{ (["emake", '"${MY_MAKE_ARGS[@]}"'] + build.targets) | join(" ") }}
{% endblock %}

{% block before_tests %}
{% if build.library %}
	local GPU_TEST_TREE="${S}/{{ build.library }}"
{% endif %}
{% endblock %}

{% block src_install %}
{% if build.library %}
	cuda-library_install "$(cuda-library_default_major)" {{ build.library }}
{% else %}
	emake "${MY_MAKE_ARGS[@]}" DESTDIR="${D}" install
{% endif %}
	einstalldocs
{% include "build/install.ebuild" %}
{% endblock %}
