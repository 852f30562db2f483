#include "launch.h"
#include <nvFatbin.h>

// Every driver can compile PTX of this old version.
const char KERNEL[] = R"(
.version 7.0
.target sm_50
.address_size 64
.visible .entry squares(.param .u64 out) {
	.reg .u32 thread, value;
	.reg .u64 item;
	mov.u32 thread, %tid.x;
	mul.lo.u32 value, thread, thread;
	ld.param.u64 item, [out];
	mad.wide.u32 item, thread, 4, item;
	st.u32 [item], value;
	ret;
})";

int main() {
	// Newer releases compress in a way that older drivers cannot read.
	const char *options[] = {"-compress=false"};
	nvFatbinHandle packer{};
	CHECK(nvFatbinCreate(&packer, options, 1));
	CHECK(nvFatbinAddPTX(packer, KERNEL, sizeof KERNEL, "50", "kernel", ""));
	size_t size = 0;
	CHECK(nvFatbinSize(packer, &size));
	std::vector<char> fatbin(size);
	CHECK(nvFatbinGet(packer, fatbin.data()));
	expect_squares("nvFatbin", fatbin);
}
