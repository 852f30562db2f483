#include "launch.h"
#include <nvFatbin.h>
#include <nvJitLink.h>

const char KERNEL[] = R"(
.version 7.0
.target sm_50
.address_size 64
.extern .func (.reg .u32 result) square(.reg .u32 number);
.visible .entry squares(.param .u64 out) {
	.reg .u32 thread, value;
	.reg .u64 item;
	mov.u32 thread, %tid.x;
	call (value), square, (thread);
	ld.param.u64 item, [out];
	mad.wide.u32 item, thread, 4, item;
	st.u32 [item], value;
	ret;
})";

const char FUNCTION[] = R"(
.version 7.0
.target sm_50
.address_size 64
.visible .func (.reg .u32 result) square(.reg .u32 number) {
	mul.lo.u32 result, number, number;
	ret;
})";

int main() {
	const std::string target = "-arch=sm_" + architecture();
	const char *options[] = {target.c_str()};
	nvJitLinkHandle linker{};
	CHECK(nvJitLinkCreate(&linker, 1, options));
	CHECK(nvJitLinkAddData(linker, NVJITLINK_INPUT_PTX, KERNEL, sizeof KERNEL, "kernel"));
	CHECK(nvJitLinkAddData(linker, NVJITLINK_INPUT_PTX, FUNCTION, sizeof FUNCTION, "function"));
	CHECK(nvJitLinkComplete(linker));
	size_t size = 0;
	CHECK(nvJitLinkGetLinkedCubinSize(linker, &size));
	std::vector<char> cubin(size);
	CHECK(nvJitLinkGetLinkedCubin(linker, cubin.data()));
	expect_squares("nvJitLink", cubin);

	// Newer releases compress in a way that older drivers cannot read.
	const char *uncompressed[] = {"-compress=false"};
	nvFatbinHandle packer{};
	CHECK(nvFatbinCreate(&packer, uncompressed, 1));
	CHECK(nvFatbinAddCubin(packer, cubin.data(), cubin.size(), architecture().c_str(), "squares"));
	size = 0;
	CHECK(nvFatbinSize(packer, &size));
	std::vector<char> fatbin(size);
	CHECK(nvFatbinGet(packer, fatbin.data()));
	expect_squares("nvFatbin", fatbin);
}
