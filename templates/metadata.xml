<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
{% for maintainer in maintainers %}
	<maintainer type="{{ maintainer.kind }}"{{ ' proxied="' ~ maintainer.proxied ~ '"' if maintainer.proxied else "" }}>
		<email>{{ maintainer.email | xml }}</email>
{% if maintainer.name %}
		<name>{{ maintainer.name | xml }}</name>
{% endif %}
{% if maintainer.description %}
		<description>{{ maintainer.description | xml }}</description>
{% endif %}
	</maintainer>
{% else %}
	<!-- maintainer-needed -->
{% endfor %}
{% if flags %}
	<use>
{% for flag, description in flags | items %}
		<flag name="{{ flag }}">{{ description | xml }}</flag>
{% endfor %}
	</use>
{% endif %}
{% if github or pypi or remote_ids %}
	<upstream>
{% if github or pypi %}
		<remote-id type="{{ "github" if github else "pypi" }}">{{ github or pypi }}</remote-id>
{% endif %}
{% for kind, id in remote_ids %}
		<remote-id type="{{ kind }}">{{ id | xml }}</remote-id>
{% endfor %}
	</upstream>
{% endif %}
</pkgmetadata>
