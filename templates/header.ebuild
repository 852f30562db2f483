{% if copyright %}
# Copyright {{ copyright }}
{% endif %}
# Distributed under the terms of the GNU General Public License v2
