<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
	<!-- maintainer-needed -->
	<use>
		<flag name="cutensor">Contract and reduce tensors with cuTENSOR</flag>
		<flag name="nccl">Communicate between GPUs with NCCL</flag>
	</use>
	<upstream>
		<remote-id type="pypi">cupy</remote-id>
	</upstream>
</pkgmetadata>
