# A substitute for ::gentoo's multiprocessing.eclass, with only the parts that the overlay uses.

get_makeopts_jobs() {
	[[ ${MAKEOPTS} =~ .*-j\ *([0-9]+) ]]
	echo "${BASH_REMATCH[1]:-1}"
}
