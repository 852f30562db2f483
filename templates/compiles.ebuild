{# This template writes the end of the phase that compiles. That part builds the programs which the commands of src_test run. #}
{% for suite in test.suites if suite.compile is not none %}
{% if loop.first %}
	use test || return 0
{# A command has a folder of its own, so the command needs only the variables of src_test. #}
{% for line in before_tests | lines if line is not startingwith("\tcd ") %}
{{ line }}
{% endfor %}

{% endif %}
{% set call = ("use " ~ suite.flag ~ " && " if suite.flag else "") ~ "gpu-test_compile " ~ suite.name | quote %}
{% if "\n\t" in "\n" ~ suite.compile %}
{# An indented here-document would lose the script's own tabs. #}
	{{ call }} <<'{{ suite.delimiter }}'
{{ suite.compile | lines | join("\n") }}
{{ suite.delimiter }}
{% else %}
	{{ call }} <<-'{{ suite.delimiter }}'
{{ suite.compile | tab | tab }}
	{{ suite.delimiter }}
{% endif %}
{% endfor %}
