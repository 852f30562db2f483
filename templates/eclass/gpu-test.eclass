# Distributed under the terms of the GNU General Public License v2

# @ECLASS: gpu-test.eclass
# @MAINTAINER:
# maintainer-needed@gentoo.org
# @SUPPORTED_EAPIS: 8
# @BLURB: Run Catch2 binaries and commands on a GPU, with skip rules
# @DESCRIPTION:
# Each suite runs to its end, and gpu-test_finish dies if any failed. A test
# that fails, or that a crash kept from running, runs again in a process of its
# own. One that passes then is flaky, which is a warning.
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

# @ECLASS_VARIABLE: GPU_TEST_SM
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# The GPU architecture that skip rules see, such as 86. If it is unset they see
# the device's, and failing that CUDAARCHS.

# @ECLASS_VARIABLE: GPU_TEST_FILTER
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# Patterns, one a line, in which * stands for any text. Only tests whose names
# match one are run.

# @ECLASS_VARIABLE: GPU_TEST_RUN_SKIPPED
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# If set, tests that a rule skips are tried too. They cannot fail the phase.

# @ECLASS_VARIABLE: GPU_TEST_SEED
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# Catch2's random seed. The default is 1.

# @ECLASS_VARIABLE: GPU_TEST_RESULTS
# @USER_VARIABLE
# @DEFAULT_UNSET
# @DESCRIPTION:
# The folder for listings, reports and the journal of each suite. The default
# is below T.

# @ECLASS_VARIABLE: GPU_TEST_TREE
# @DEFAULT_UNSET
# @DESCRIPTION:
# A tree that is not installed yet, whose programs, headers and libraries
# commands find first.

# @FUNCTION: gpu-test_sandbox
# @USAGE: <write|predict>
# @DESCRIPTION:
# Lets the GPU through Portage's sandbox.
gpu-test_sandbox() {
	local path
	# The driver makes some nodes on first use, so a glob alone would miss them.
	# From 570 on it also names its threads, and gives error 304 if it may not (bug 926116).
	for path in /dev/nvidia{ctl,-uvm,-uvm-tools,-caps} /dev/nvidia[0-9]* /proc/self/task; do
		"add${1}" "${path}"
	done
	addpredict /dev/char
}

# @FUNCTION: _gpu-test_architectures
# @INTERNAL
# @DESCRIPTION:
# Prints the architectures that skip rules see, as numbers.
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
# Succeeds if the GPU is in one of the ranges: 86, 80-89, 90- or -79.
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
# Skips these tests of the next Catch2 binary or, with no test, the next command.
gpu-test_skip() {
	local name
	[[ $# -eq 1 ]] && set -- "$1" ""
	for name in "${@:2}"; do
		_GPU_TEST_SKIP_NAMES+=( "${name}" )
		_GPU_TEST_SKIP_REASONS+=( "$1" )
	done
}

# @FUNCTION: gpu-test_catch2
# @USAGE: <binary> <timeout>
# @DESCRIPTION:
# Runs a Catch2 3 binary. The timeout, such as 10m, is for each process.
gpu-test_catch2() {
	local binary=$1 timeout=$2 stem runs=0 status index element
	local names=() wanted=() skipped=() exclusions=()
	local -A outcomes
	_gpu-test_begin catch2 "${binary}"
	[[ ${binary} == /* ]] || binary=./${binary}

	if ! timeout -k 10 "${timeout}" "${binary}" --list-tests --order decl --reporter "xml::out=${stem}.listing.xml"; then
		_gpu-test_broken "it cannot list its tests"
		_GPU_TEST_SKIP_NAMES=() _GPU_TEST_SKIP_REASONS=()
		return
	fi
	while IFS= read -r -d '<' element; do
		[[ ${element} == Name\>* ]] && _gpu-test_decode "${element#Name>}" && names+=( "${REPLY}" )
	done < "${stem}.listing.xml"

	_gpu-test_select
	for index in "${!names[@]}"; do
		# One argument for each: Catch2 ORs what commas separate, so ~A,~B leaves nothing out.
		[[ -v wanted[index] ]] || { _gpu-test_quote "${names[index]}" && exclusions+=( "~${REPLY}" ); }
	done

	if [[ ${#wanted[@]} -gt 0 ]]; then
		_gpu-test_run_catch2 all "${exclusions[@]}"
		# A binary can die after its last test. Catch2 gives 4 if every test skipped itself.
		if [[ ${status} != [04] && ${outcomes[*]} != *failed* ]]; then
			_gpu-test_broken "it ended with status ${status} outside any test"
		fi
	fi
	local -A first
	for index in "${wanted[@]}"; do
		first[${index}]=${outcomes[=${names[index]}]}
	done
	for index in "${wanted[@]}"; do
		_gpu-test_settle "${index}" "${first[${index}]}" _gpu-test_run_case
	done
	_gpu-test_try_skipped _gpu-test_run_case
}

# @FUNCTION: gpu-test_command
# @USAGE: <name> <timeout>
# @DESCRIPTION:
# Runs the bash script on its standard input as one test, in an empty folder.
gpu-test_command() {
	local names=( "$1" ) timeout=$2 script stem runs=0 status outcome wanted=() skipped=()
	script=$(cat) || die
	_gpu-test_begin command "$1"
	_gpu-test_select
	if [[ -v wanted[0] ]]; then
		_gpu-test_run_script 0
		_gpu-test_settle 0 "${outcome}" _gpu-test_run_script
	fi
	_gpu-test_try_skipped _gpu-test_run_script
}

# @FUNCTION: gpu-test_finish
# @DESCRIPTION:
# Dies if a test failed, or if tests ran and none passed.
gpu-test_finish() {
	local failure
	for failure in "${_GPU_TEST_FAILURES[@]}"; do
		eerror "Failed: ${failure//\\/\\\\}"
	done
	[[ ${#_GPU_TEST_FAILURES[@]} -eq 0 ]] || die "${#_GPU_TEST_FAILURES[@]} failed"
	(( _GPU_TEST_PASSED || ! _GPU_TEST_RAN )) || die "Every test skipped itself"
	einfo "${_GPU_TEST_PASSED:-0} passed"
}

# The functions below share the local variables of gpu-test_catch2 and gpu-test_command.

# @FUNCTION: _gpu-test_begin
# @INTERNAL
# @USAGE: <kind> <name>
# @DESCRIPTION:
# Starts a suite's journal, from which nvoverlay accounts for each test.
_gpu-test_begin() {
	local folder=${GPU_TEST_RESULTS:-${T}/gpu-test}
	addwrite "${folder}"
	mkdir -p "${folder}" || die
	stem=${folder}/$(( ++_GPU_TEST_SUITES ))
	: > "${stem}.journal" || die
	_gpu-test_note "$1" "$2"
	einfo "Testing: ${2//\\/\\\\}"
}

# @FUNCTION: _gpu-test_note
# @INTERNAL
# @USAGE: <field>...
# @DESCRIPTION:
# Adds a line to the journal.
_gpu-test_note() {
	local IFS=$'\t'
	printf '%s\n' "$*" >> "${stem}.journal" || die
}

# @FUNCTION: _gpu-test_broken
# @INTERNAL
# @USAGE: <why>
# @DESCRIPTION:
# Fails a binary for something that is no test's fault.
_gpu-test_broken() {
	_gpu-test_note broken "$1"
	_GPU_TEST_FAILURES+=( "${binary}: $1" )
}

# @FUNCTION: _gpu-test_select
# @INTERNAL
# @DESCRIPTION:
# Sorts the suite's tests into wanted and skipped, and uses up the pending skips.
_gpu-test_select() {
	local index rule name used=()
	for index in "${!names[@]}"; do
		name=${names[index]}
		for rule in "${!_GPU_TEST_SKIP_NAMES[@]}"; do
			# Catch2 ignores case.
			if [[ -z ${_GPU_TEST_SKIP_NAMES[rule]} || ${_GPU_TEST_SKIP_NAMES[rule],,} == "${name,,}" ]]; then
				used[rule]=1 skipped[index]=${_GPU_TEST_SKIP_REASONS[rule]}
			fi
		done
		if ! _gpu-test_passes_filter "${name}"; then
			unset "skipped[index]"
			_gpu-test_note omit "${index}"
		elif [[ -v skipped[index] ]]; then
			_gpu-test_note skip "${index}" "${skipped[index]}"
			einfo "Skipping ${name//\\/\\\\}: ${skipped[index]//\\/\\\\}"
		else
			wanted[index]=${index}
		fi
	done
	for rule in "${!_GPU_TEST_SKIP_NAMES[@]}"; do
		[[ -v used[rule] ]] && continue
		_gpu-test_note stale "${_GPU_TEST_SKIP_NAMES[rule]}"
		eqawarn "QA Notice: a skip matches no test: ${_GPU_TEST_SKIP_NAMES[rule]//\\/\\\\}"
	done
	_GPU_TEST_SKIP_NAMES=() _GPU_TEST_SKIP_REASONS=()
}

# @FUNCTION: _gpu-test_passes_filter
# @INTERNAL
# @USAGE: <name>
# @DESCRIPTION:
# Succeeds if GPU_TEST_FILTER lets this test run.
_gpu-test_passes_filter() {
	local pattern special
	[[ -z ${GPU_TEST_FILTER} ]] && return
	while IFS= read -r pattern; do
		for special in \\ '[' '?' '('; do
			pattern=${pattern//"${special}"/"\\${special}"}
		done
		# shellcheck disable=SC2053 # Its * is meant as a wildcard.
		[[ ${1,,} == ${pattern,,} ]] && return
	done <<< "${GPU_TEST_FILTER}"
	return 1
}

# @FUNCTION: _gpu-test_settle
# @INTERNAL
# @USAGE: <index> <first outcome> <runner>
# @DESCRIPTION:
# Gives a test its second chance if it needs one, and counts it.
_gpu-test_settle() {
	local outcome=$2
	if [[ ${outcome} != passed && ${outcome} != skipped ]]; then
		"$3" "$1"
		[[ $2 == failed && ${outcome} == passed ]] && ewarn "Flaky: ${names[$1]//\\/\\\\}"
	fi
	_GPU_TEST_RAN=1
	case ${outcome} in
		passed) (( ++_GPU_TEST_PASSED )) ;;
		skipped) ;;
		*) _GPU_TEST_FAILURES+=( "${names[$1]}" ) ;;
	esac
}

# @FUNCTION: _gpu-test_try_skipped
# @INTERNAL
# @USAGE: <runner>
# @DESCRIPTION:
# Runs the tests that rules skip, if GPU_TEST_RUN_SKIPPED asks for it.
_gpu-test_try_skipped() {
	local index outcome
	[[ -n ${GPU_TEST_RUN_SKIPPED} ]] || return 0
	for index in "${!skipped[@]}"; do
		"$1" "${index}"
		[[ ${outcome} == passed ]] && ewarn "Passes, although a rule skips it: ${names[index]//\\/\\\\}"
	done
}

# @FUNCTION: _gpu-test_run
# @INTERNAL
# @USAGE: <index|all> <command>...
# @DESCRIPTION:
# Runs one process under the time limit, and sets status.
_gpu-test_run() {
	local start=${EPOCHREALTIME//[^0-9]} limit=${timeout%[sm]} micros
	[[ ${timeout} == *m ]] && (( limit *= 60 ))
	_gpu-test_note run "$1"
	timeout -k 10 "${limit}" "${@:2}" < /dev/null
	status=$?
	micros=$(( ${EPOCHREALTIME//[^0-9]} - start ))
	(( status && micros >= limit * 1000000 )) && status=timeout
	_gpu-test_note exit "${status}" "${micros}"
	(( ++runs ))
}

# @FUNCTION: _gpu-test_run_script
# @INTERNAL
# @USAGE: <index>
# @DESCRIPTION:
# Runs the command's script, and sets outcome.
_gpu-test_run_script() {
	local log=${stem}.${runs}.log folder tree=${GPU_TEST_TREE} environment=( "FILESDIR=${FILESDIR}" "S=${S}" )
	folder=$(mktemp -d "${T}/command.XXXXXX") || die
	[[ -n ${tree} ]] && environment+=(
		"PATH=${tree}/bin:${PATH}"
		"CPATH=${tree}/include"
		{LD_,}"LIBRARY_PATH=${tree}/lib:${tree}/lib64"
	)
	_gpu-test_run "$1" env -C "${folder}" "${environment[@]}" bash -exo pipefail -c "${script}" &> "${log}"
	cat "${log}" || die
	outcome=failed
	[[ ${status} == 0 ]] && outcome=passed
}

# @FUNCTION: _gpu-test_run_case
# @INTERNAL
# @USAGE: <index>
# @DESCRIPTION:
# Runs one Catch2 test in a process of its own, and sets outcome.
_gpu-test_run_case() {
	_gpu-test_quote "${names[$1]}"
	_gpu-test_run_catch2 "$1" "${REPLY}"
	outcome=${outcomes[=${names[$1]}]}
	[[ ${outcome} == passed && ${status} != 0 ]] && outcome=failed
}

# @FUNCTION: _gpu-test_run_catch2
# @INTERNAL
# @USAGE: <index|all> <test spec>...
# @DESCRIPTION:
# Runs the binary, and fills outcomes from its report. The exit status cannot
# be the verdict: a test that calls exit(0) gives 0.
_gpu-test_run_catch2() {
	local report=${stem}.${runs}.xml element key before
	: > "${report}" || die
	_gpu-test_run "$1" "${binary}" --order decl --rng-seed "${GPU_TEST_SEED:-1}" --durations yes \
		--reporter console::out=-::colour-mode=none --reporter "xml::out=${report}" "${@:2}"

	outcomes=()
	while IFS= read -r -d '<' element || [[ -n ${element} ]]; do
		case ${element} in
			'TestCase name="'*)
				element=${element#*\"}
				_gpu-test_decode "${element%%\"*}"
				# Two tests may share a name if their tags differ.
				key="=${REPLY}" before=${outcomes[=${REPLY}]}
				outcomes[${key}]=failed
				;;
			'OverallResult success="true" skips="'[1-9]*) outcomes[${key}]=${before:-skipped} ;;
			'OverallResult success="true"'*) [[ ${before} == failed ]] || outcomes[${key}]=passed ;;
		esac
	done < "${report}"
}

# @FUNCTION: _gpu-test_decode
# @INTERNAL
# @USAGE: <XML text>
# @DESCRIPTION:
# Sets REPLY to a test's name, without entities and outer blanks.
_gpu-test_decode() {
	REPLY=${1//&lt;/<}
	REPLY=${REPLY//&gt;/>}
	REPLY=${REPLY//&quot;/\"}
	REPLY=${REPLY//&amp;/"&"}
	REPLY=${REPLY#"${REPLY%%[![:space:]]*}"}
	REPLY=${REPLY%"${REPLY##*[![:space:]]}"}
}

# @FUNCTION: _gpu-test_quote
# @INTERNAL
# @USAGE: <name>
# @DESCRIPTION:
# Sets REPLY to the Catch2 test spec for this name.
_gpu-test_quote() {
	local special
	# That prefix is an operator which cannot be escaped, but a wildcard gets round it.
	REPLY=${1/#exclude:/*xclude:}
	for special in \\ ',' '"'; do
		REPLY=${REPLY//"${special}"/"\\${special}"}
	done
	REPLY=\"${REPLY}\"
}

fi
