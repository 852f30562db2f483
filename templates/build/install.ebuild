{# This template writes the end of src_install, for packages that are built from source. #}
{% if test and test.uninstall %}

	if use test; then
{% for path in test.uninstall %}
		rm -r "${ED}"{{ path }} || die
{% endfor %}
	fi
{% endif %}
{% if build.products and not build.library | default(none) %}

	nvidia-products_check
{% endif %}
