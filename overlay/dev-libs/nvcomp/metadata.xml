<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
	<!-- maintainer-needed -->
	<use>
		<flag name="cuda11">Install the build for CUDA 11</flag>
		<flag name="cuda12">Install the build for CUDA 12</flag>
		<flag name="cuda13">Install the build for CUDA 13</flag>
	</use>
</pkgmetadata>
