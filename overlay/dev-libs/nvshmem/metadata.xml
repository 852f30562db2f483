<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
	<!-- maintainer-needed -->
	<use>
		<flag name="rdma">Reach other nodes through InfiniBand verbs</flag>
	</use>
	<upstream>
		<remote-id type="github">NVIDIA/nvshmem</remote-id>
	</upstream>
</pkgmetadata>
