<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
	<!-- maintainer-needed -->
	<use>
		<flag name="python">Build the Python module, cudnn</flag>
		<flag name="samples">Build and install the sample programs</flag>
	</use>
	<upstream>
		<remote-id type="github">NVIDIA/cudnn-frontend</remote-id>
	</upstream>
</pkgmetadata>
