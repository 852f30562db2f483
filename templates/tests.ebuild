{# The body of src_test. #}
{% import "macros.ebuild" as write %}
{% filter paragraph %}
{{ before_tests -}}
{{ write.sandbox(test.sandbox) -}}
{% endfilter %}
{% for suite in test.suites %}
{% set lines %}
{% for skip in suite.skips %}
{% set conditions = [
	skip.arch and "use " ~ skip.arch,
	(skip.sm or skip.except_sm) and "gpu-test_sm " ~ (skip.sm | join(" ") or "0-"),
	skip.except_sm and "! gpu-test_sm " ~ skip.except_sm | join(" "),
] %}
{% set installed %}{% for atom in skip.installed %}has_version -d {{ atom | quote }}
{% endfor %}{% endset %}
{% set rule %}
	gpu-test_skip {{ skip.reason | quote }}{% for name in skip.tests %} \
		{{ name | quote }}{% endfor %}

{% endset %}
{{ write.when((conditions + installed | lines) | select | join(" && "), rule) -}}
{% endfor %}
{% if suite.script is none %}
	gpu-test_catch2 {{ suite.name }} {{ suite.timeout }}
{% else %}
	gpu-test_command {{ suite.name | quote }} {{ suite.timeout }} <<-'{{ suite.delimiter }}'
{{ suite.script | tab | tab }}
	{{ suite.delimiter }}
{% endif %}
{% endset %}
{{ write.when(suite.flag and "use " ~ suite.flag, lines) }}
{% endfor %}
	gpu-test_finish
