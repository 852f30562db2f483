{% extends "skeleton.ebuild" %}
{% import "macros.ebuild" as write %}

{% block variables %}
{% if not build.install %}
CUDA_TOOLKIT="{{ cuda.toolkit }}"
{{ write.array("CUDA_LIBRARY_BUILDS", cuda.builds) -}}
{{ write.array("CUDA_LIBRARY_ENV", cuda.env) -}}
{{ write.array("CUDA_LIBRARY_KEEP", build.keep) -}}
{% if build.runpath %}
CUDA_LIBRARY_RUNPATH={{ build.runpath | join(":") | quote }}
{% endif %}

{% endif %}
{% include "build/binary.ebuild" %}
{% endblock %}

{% block src_unpack %}
{% if build.install and distfiles %}
	nvidia-prebuilt_unpack "${A%% *}" "${S}"
{% endif %}
{% endblock %}

{% block before_tests %}
{% if build.install %}
	local GPU_TEST_TREE="${S}"
{% else %}
	local GPU_TEST_TREE
	GPU_TEST_TREE="${S}/$(cuda-library_default_major)"
{% endif %}
{% endblock %}

{% block src_install %}
{% if build.install %}
{% for copy in build.install %}
{{ write.when(copy.flag and "use " ~ copy.flag, "\tnvidia-prebuilt_copy " ~ copy.from ~ " " ~ copy.to ~ "\n") -}}
{% endfor %}
	nvidia-prebuilt_docs .
	nvidia-products_check
{% endif %}
{% endblock %}
