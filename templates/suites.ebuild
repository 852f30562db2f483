{# This template writes the calls that run each test suite, with the suite's skip rules. #}
{% import "macros.ebuild" as write %}
{% for suite in test.suites %}
{% set rules %}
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
{% endset %}
{% set condition = suite.flag and "use " ~ suite.flag %}
{% if suite.script is none %}
{% set call = ["gpu-test_" ~ suite.framework, suite.name, suite.timeout, suite.jobs] | select | join(" ") %}
{{ write.when(condition, rules ~ "\t" ~ call ~ "\n") }}
{% elif "\n\t" in "\n" ~ suite.script %}
{# An indented here-document would lose the script's own tabs. #}
{{ write.when(rules and condition, rules) -}}
{{ "\t" }}{{ condition ~ " && " if condition else "" }}gpu-test_command {{ suite.name | quote }} {{ suite.timeout }} <<'{{ suite.delimiter }}'
{{ suite.script | lines | join("\n") }}
{{ suite.delimiter }}

{% else %}
{% set call %}
	gpu-test_command {{ suite.name | quote }} {{ suite.timeout }} <<-'{{ suite.delimiter }}'
{{ suite.script | tab | tab }}
	{{ suite.delimiter }}
{% endset %}
{{ write.when(condition, rules ~ call) }}
{% endif %}
{% endfor %}
