{% extends "skeleton.ebuild" %}

{% block src_configure %}
{% if build.build_type %}
	CMAKE_BUILD_TYPE="{{ build.build_type }}"
{% endif %}
{% if build.options %}
	local mycmakeargs=(
{% for name, value in build.options | items %}
		-D{{ name }}={{ value | expansion }}
{% endfor %}
	)
{% endif %}
{% if build.build_type or build.options %}
	cmake_src_configure
{% endif %}
{% endblock %}

{% block before_tests %}
	cd "${BUILD_DIR}" || die
{% endblock %}

{% block src_install %}
{% set end %}{% include "build/install.ebuild" %}{% endset %}
{% if end %}
	cmake_src_install
{{ end -}}
{% endif %}
{% endblock %}
