{% extends "skeleton.ebuild" %}

{% block src_configure %}
{% if build.build_type %}
	CMAKE_BUILD_TYPE="{{ build.build_type }}"
{% endif %}
{% with array = "mycmakeargs", declare = "local ", prefix = "-D" %}{% include "build/options.ebuild" %}{% endwith %}
{% if build.build_type or option_groups %}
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
