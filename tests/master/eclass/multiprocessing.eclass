# The little of ::gentoo's multiprocessing.eclass that the overlay uses.

get_makeopts_jobs() {
	[[ ${MAKEOPTS} =~ .*-j\ *([0-9]+) ]]
	echo "${BASH_REMATCH[1]:-1}"
}
