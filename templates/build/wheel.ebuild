{% extends "build/python.ebuild" %}
{% import "macros.ebuild" as write %}

{% block variables %}
{% if replaced_requirements %}
# The dependencies above take the place of these requirements.
{{ write.array("PYTHON_WHEEL_REPLACED", replaced_requirements) -}}
{% endif %}
{% endblock %}
