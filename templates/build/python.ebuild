{% extends "skeleton.ebuild" %}

{% block src_install %}
{% set end %}{% include "build/install.ebuild" %}{% endset %}
{% if end %}
	distutils-r1_src_install
{{ end -}}
{% endif %}
{% endblock %}
