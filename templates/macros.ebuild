{# These macros write the parts of an ebuild. A macro writes nothing if it is given no content. #}

{% macro words(name, items) %}
{% if items %}
{{ name }}="{{ items | join(" ") }}"
{% endif %}
{% endmacro %}

{% macro variable(name, lines) %}
{% if lines | length > 1 %}
{{ name }}="
{% for line in lines %}
	{{ line }}
{% endfor %}
"
{% elif lines %}
{{ name }}="{{ lines[0] }}"
{% endif %}
{% endmacro %}

{% macro array(name, lines) %}
{% if lines | length > 1 %}
{{ name }}=(
{% for line in lines %}
	{{ line }}
{% endfor %}
)
{% elif lines %}
{{ name }}=( {{ lines[0] }} )
{% endif %}
{% endmacro %}

{% macro sandbox(rules) %}
{% if rules.gpu %}
	gpu-test_sandbox {{ rules.gpu }}
{% endif %}
{% for access in ["write", "read", "predict", "deny"] %}
{% for path in rules[access] %}
	add{{ access }} {{ path }}
{% endfor %}
{% endfor %}
{% endmacro %}

{# The ebuild runs the lines only if the condition holds. The lines must be indented once. #}
{% macro when(condition, lines) %}
{% if condition %}
	if {{ condition }}; then
{{ lines | tab }}
	fi
{% else %}
{{ lines -}}
{% endif %}
{% endmacro %}

{# The ending comes last, even if the hook replaces the body. #}
{% macro function(name, hook, body, inherited, ending="") %}
{% set own = body or (inherited and "\t" ~ inherited) %}
{% set parts = [sandbox(hook.sandbox), hook.before | bash, hook.replace | bash or own, hook.after | bash] if hook else [own] %}
{{ name }}() {
{{ (parts + [ending]) | map("trim", "\n") | select | join("\n\n") or "\t:" }}
}

{% endmacro %}
