{# This template fills the array `array` with the build's options, each after `prefix`. `declare` goes before the array's first use. #}
{% for group in option_groups %}
{% if group.condition %}
{% if loop.first and not adds_to_options %}
	{{ declare }}{{ array }}=()
{% endif %}
	if {{ "! use " ~ group.condition[1:] if group.condition is startingwith("!") else "use " ~ group.condition }}; then
		{{ array }}+=(
{% for name, value in group.options | items %}
			{{ prefix }}{{ name }}={{ value | expansion }}
{% endfor %}
		)
	fi
{% else %}
	{{ array ~ "+" if adds_to_options else declare ~ array }}=(
{% for name, value in group.options | items %}
		{{ prefix }}{{ name }}={{ value | expansion }}
{% endfor %}
	)
{% endif %}
{% endfor %}
