<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
	<!-- maintainer-needed -->
	<use>
		<flag name="examples">Install the sources of the example tools, and a program to try them on</flag>
	</use>
	<upstream>
		<remote-id type="github">NVlabs/NVBit</remote-id>
	</upstream>
</pkgmetadata>
