# Distributed under the terms of the GNU General Public License v2

# @ECLASS: gpu-test.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @BLURB: Run test suites on a GPU, with skip rules
# @DESCRIPTION:
# Each test suite runs to its end, and gpu-test_finish dies if any test failed.
# The tests are run by nvoverlay-runner, which this eclass depends on with
# USE=test. A test that fails gets a second attempt in a process of its own. If
# the test passes that attempt, and also passes in a repeat of its suite, it is
# flaky. A flaky test gives only a warning. The files that the suite added to
# WORKDIR are removed before the repeat.
#
# A timeout, such as 10m, is the limit for each test. A process gets the same time
# again to start, and to exit. The argument jobs is the number of tests that run
# on the GPU at the same time in their first attempt. A second attempt and a
# repeat always run one test at a time.
# @EXAMPLE:
# @CODE
# src_test() {
# 	gpu-test_sandbox write
# 	if gpu-test_sm 52 80-89; then
# 		gpu-test_skip "needs FP8" "Matmul fp8"
# 	fi
# 	gpu-test_catch2 bin/tests 10m
# 	gpu-test_finish
# }
# @CODE

case ${EAPI} in
	8) ;;
	*) die "${ECLASS}: EAPI ${EAPI:-0} not supported" ;;
esac

if [[ -z ${_GPU_TEST_ECLASS} ]]; then
_GPU_TEST_ECLASS=1

# @ECLASS_VARIABLE: GPU_TEST_SANDBOX_ONLY
# @PRE_INHERIT
# @DEFAULT_UNSET
# @DESCRIPTION:
# Set this variable if the ebuild runs no test suite. The eclass then adds neither
# the USE flag test nor the dependency on the test runner.
if [[ -z ${GPU_TEST_SANDBOX_ONLY} ]]; then
	IUSE="test"
	RESTRICT="!test? ( test )"
	BDEPEND="test? ( >=dev-util/nvoverlay-runner-3 )"
fi

# @ECLASS_VARIABLE: GPU_TEST_SM
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# The GPU architecture that skip rules are compared with, such as 86. The default
# is the architecture of the GPU or, if no GPU can be queried, CUDAARCHS.

# @ECLASS_VARIABLE: GPU_TEST_FILTER
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# Patterns for the names of tests, one on each line. In a pattern, * stands for any
# text. Only the tests whose names match a pattern are run.

# @ECLASS_VARIABLE: GPU_TEST_RUN_SKIPPED
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# If this variable is set, the tests that a skip rule leaves out are run too. Such
# a test cannot make the phase fail.

# @ECLASS_VARIABLE: GPU_TEST_SEED
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# Catch2's random seed. The default is 1.

# @ECLASS_VARIABLE: GPU_TEST_RESULTS
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# The folder for journal.jsonl, which has a line for each attempt at a test.
# The default is a folder below T.

# @ECLASS_VARIABLE: GPU_TEST_TREE
# @DEFAULT_UNSET
# @DESCRIPTION:
# A folder with programs, headers and libraries that are not installed yet. Test
# commands search this folder first.

# @FUNCTION: gpu-test_sandbox
# @USAGE: <write|predict>
# @DESCRIPTION:
# Gives the current phase access to the GPU through Portage's sandbox.
gpu-test_sandbox() {
	local path
	# The driver creates some device nodes on first use, so a glob alone would miss them.
	# From version 570 on, the driver also writes the names of its threads below /proc/self/task,
	# and gives error 304 if that is not allowed (bug 926116).
	for path in /dev/nvidia{ctl,-uvm,-uvm-tools,-caps} /dev/nvidia[0-9]* /proc/self/task; do
		"add${1}" "${path}"
	done
	addpredict /dev/char
}

# @FUNCTION: _gpu-test_architectures
# @INTERNAL
# @DESCRIPTION:
# Prints the GPU architectures that skip rules are compared with, as numbers.
_gpu-test_architectures() {
	local found=${GPU_TEST_SM} device=${CUDA_VISIBLE_DEVICES%%,*}
	if [[ -z ${found} ]]; then
		found=$(nvidia-smi --id="${device:-0}" --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) ||
			found=$(__nvcc_device_query 2>/dev/null) ||
			found=${CUDAARCHS}
	fi
	found=${found//.}
	echo "${found//[^0-9]/ }"
}

# @FUNCTION: gpu-test_sm
# @USAGE: <range>...
# @DESCRIPTION:
# Succeeds if the GPU's architecture is in one of the ranges. Write a range like
# 86, 80-89, 90- or -79.
gpu-test_sm() {
	local sm range first last
	for sm in $(_gpu-test_architectures); do
		for range; do
			first=${range%-*} last=${range#*-}
			(( ${first:-0} <= sm && sm <= ${last:-sm} )) && return 0
		done
	done
	return 1
}

# @FUNCTION: gpu-test_skip
# @USAGE: <reason> [test]...
# @DESCRIPTION:
# Skips the named tests in the next test suite. If no test is named, skips that
# entire suite.
gpu-test_skip() {
	local name
	[[ $# -eq 1 ]] && set -- "$1" ""
	for name in "${@:2}"; do
		printf '%s\0' "${name}" "$1" >> "${T}"/gpu-test.skips || die
	done
}

# @FUNCTION: gpu-test_catch2
# @USAGE: <binary> <timeout> [jobs]
# @DESCRIPTION:
# Runs a Catch2 3 binary.
gpu-test_catch2() {
	_gpu-test_suite catch2 "$1" "$2" "$3"
}

# @FUNCTION: gpu-test_gtest
# @USAGE: <binary> <timeout> [jobs]
# @DESCRIPTION:
# Runs a GoogleTest binary.
gpu-test_gtest() {
	_gpu-test_suite gtest "$1" "$2" "$3"
}

# @FUNCTION: gpu-test_ctest
# @USAGE: <timeout> [jobs]
# @DESCRIPTION:
# Runs the CTest tests of the current folder. CTest itself makes sure that tests
# which must not run at the same time do not.
gpu-test_ctest() {
	_gpu-test_suite ctest . "$1" "$2"
}

# @FUNCTION: gpu-test_pytest
# @USAGE: <path> <timeout> [jobs]
# @DESCRIPTION:
# Runs pytest in S on a folder or a file, with EPYTHON if that variable is set. If
# the built package is on Python's path, the tests import that package, and not
# the sources in S.
gpu-test_pytest() {
	pushd "${S}" > /dev/null || die
	_gpu-test_suite pytest "$1" "$2" "$3"
	popd > /dev/null || die
}

# @FUNCTION: gpu-test_compile
# @USAGE: <name>
# @DESCRIPTION:
# Builds what the test command of this name will run, so that the GPU does not
# have to wait for a compiler. Call this function in src_compile, with a bash
# script on standard input. The function runs the script in an empty folder, and
# dies if the script fails.
gpu-test_compile() {
	einfo "Compiling the test ${1//\\/\\\\}"
	_gpu-test_call compile -- "$1" || die "the test \"$1\" does not compile"
}

# @FUNCTION: gpu-test_command
# @USAGE: <name> <timeout>
# @DESCRIPTION:
# Runs a bash script from standard input as one test. Each attempt starts in an
# empty folder, or in a new copy of the folder that gpu-test_compile left.
gpu-test_command() {
	_gpu-test_suite command "$1" "$2"
}

# @FUNCTION: gpu-test_finish
# @DESCRIPTION:
# Dies if a test failed, or if tests ran and none passed.
gpu-test_finish() {
	local level text failure="the test runner failed" summary=${T}/gpu-test.summary status=0
	_gpu-test_runner finish > "${summary}" || status=$?
	while read -r level text; do
		# The backslashes are doubled, because Portage's message functions expand them.
		text=${text//\\/\\\\}
		case ${level} in
			info) einfo "${text}" ;;
			warning) ewarn "${text}" ;;
			qa) eqawarn "QA Notice: ${text}" ;;
			error) eerror "${text}" ;;
			failure) failure=${text} ;;
		esac
	done < "${summary}"
	[[ ${status} -eq 0 ]] || _gpu-test_die "${failure}"
}

# @FUNCTION: _gpu-test_suite
# @INTERNAL
# @USAGE: <framework> <target> <timeout> [jobs]
# @DESCRIPTION:
# Runs one test suite with the skip rules that were given since the last suite,
# and then forgets those rules.
_gpu-test_suite() {
	local skips=${T}/gpu-test.skips
	einfo "Testing with $1: ${2//\\/\\\\}"
	touch "${skips}" || die
	_gpu-test_runner run --framework "$1" --timeout "$3" --jobs "${4:-1}" --skips "${skips}" -- "$2" ||
		_gpu-test_die "the test runner failed"
	rm "${skips}" || die
}

# @FUNCTION: _gpu-test_runner
# @INTERNAL
# @USAGE: <argument>...
# @DESCRIPTION:
# Calls the test runner with a journal. The first call starts a new journal.
_gpu-test_runner() {
	local folder=${GPU_TEST_RESULTS:-${T}/gpu-test}
	addwrite "${folder}"
	# A file marks the first call. A variable would be lost, because a suite may run in a subshell.
	if [[ ! -e ${T}/gpu-test.started ]]; then
		mkdir -p "${folder}" || die
		rm -f "${folder}"/journal.jsonl || die
		touch "${T}"/gpu-test.started || die
	fi
	_gpu-test_call --journal "${folder}"/journal.jsonl "$@"
}

# @FUNCTION: _gpu-test_call
# @INTERNAL
# @USAGE: <argument>...
# @DESCRIPTION:
# Calls the test runner with the variables that the runner and the tests read.
_gpu-test_call() {
	type -P nvoverlay-runner > /dev/null || die "dev-util/nvoverlay-runner is not installed"
	env FILESDIR="${FILESDIR}" S="${S}" GPU_TEST_TREE="${GPU_TEST_TREE}" GPU_TEST_SEED="${GPU_TEST_SEED}" \
		GPU_TEST_FILTER="${GPU_TEST_FILTER}" GPU_TEST_RUN_SKIPPED="${GPU_TEST_RUN_SKIPPED}" \
		GPU_TEST_WORK="${WORKDIR}" GPU_TEST_COMPILED="${T}"/gpu-test.compiled nvoverlay-runner "$@"
}

# @FUNCTION: _gpu-test_die
# @INTERNAL
# @USAGE: <message>
# @DESCRIPTION:
# Removes the state of this eclass and dies, so that the phase starts from the
# beginning if it is run again.
_gpu-test_die() {
	rm -f "${T}"/gpu-test.{skips,started}
	die "$1"
}

fi
