{% extends "skeleton.ebuild" %}

{% block src_configure %}
{% if option_groups %}
{% with array = "emesonargs", declare = "local ", prefix = "-D" %}{% include "build/options.ebuild" %}{% endwith %}
	meson_src_configure
{% endif %}
{% endblock %}

{% block before_tests %}
{% if test and test.suites %}
	cd "${BUILD_DIR}" || die
{% endif %}
{% endblock %}

{% block src_install %}
{% set end %}{% include "build/install.ebuild" %}{% endset %}
{% if end %}
	meson_src_install
{{ end -}}
{% endif %}
{% endblock %}
