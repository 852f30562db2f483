<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE pkgmetadata SYSTEM "https://www.gentoo.org/dtd/metadata.dtd">
<pkgmetadata>
	<!-- maintainer-needed -->
	<use>
		<flag name="cuda">Run on NVIDIA GPUs (unverified, and needs CUDA 11 or 12 with cuDNN 8)</flag>
		<flag name="tensorrt">Hand parts of a graph to TensorRT (unverified)</flag>
		<flag name="training">Support training, and not inference alone</flag>
	</use>
	<upstream>
		<remote-id type="github">MegEngine/MegEngine</remote-id>
	</upstream>
</pkgmetadata>
