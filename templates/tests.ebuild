{# This template writes the body of src_test. #}
{% import "macros.ebuild" as write %}
{% filter paragraph %}
{{ before_tests -}}
{{ write.sandbox(test.sandbox) -}}
{% endfilter %}
{% if test.for_each_python %}
	{{ test.fallback }}
{% else %}
{% include "suites.ebuild" %}
{% endif %}
{% if test.suites %}
	gpu-test_finish
{% elif not test.for_each_python %}
	{{ test.fallback }}
{% endif %}
