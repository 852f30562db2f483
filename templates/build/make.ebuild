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
{% with array = "MY_MAKE_ARGS", declare = "", prefix = "" %}{% include "build/options.ebuild" %}{% endwith %}
{% if not option_groups and not adds_to_options %}
	MY_MAKE_ARGS=(
	)
{% endif %}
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
{% elif not build.install %}
	emake "${MY_MAKE_ARGS[@]}" DESTDIR="${D}" install
{% endif %}
{% for part in build.install %}
{% set calls %}
{% for helper, paths in [
	["dobin", part.programs], ["dolib.so", part.libraries | reject("endingwith", ".a") | list],
	["dolib.a", part.libraries | select("endingwith", ".a") | list], ["doheader -r", part.headers],
] if paths %}
	{{ helper }} {{ paths | join(" ") }}
{% endfor %}
{% if part.files %}
	insinto {{ part.to }}
	doins -r {{ part.files | join(" ") }}
{% endif %}
{% endset %}
{{ write.when(calls and part.flag and "use " ~ part.flag, calls) -}}
{% endfor %}
	einstalldocs
{% include "build/install.ebuild" %}
{% endblock %}
