# shellcheck shell=bash
# The steps that carry a layer to another machine. step.sh sources this file.
#
# A packed layer is a list of the files that the layer removes, and a tar archive of the files that it adds. No
# container engine can export one layer without all the layers below it, so these steps compare the files from inside a
# container.
parcel=/run/nvoverlay/parcel
tar_options=(--directory=/ --zstd --numeric-owner --xattrs --xattrs-include='security.capability')

# Each record has the attributes that reveal a change, then a tab, and then the file's type and path.
list_files() {
	find / -xdev -regextype posix-extended -regex '/(dev|proc|run|sys|var/db/repos/gentoo|etc/(hostname|hosts|resolv.conf))' \
		-prune -o -printf '%m %U:%G %s %T@\t%y.%p\0' | LC_ALL=C sort -z
}

typed_paths() {
	cut -z -f 2- "$@" | LC_ALL=C sort -z
}

step_list() (
	set -o pipefail
	nvoverlay_report stage phase report
	# Portage saves the values of --env in a layer, so a web server must not be able to read the packed layer.
	chmod 700 "${parcel}" && list_files >"${parcel}/before"
)

step_pack() (
	set -o pipefail
	nvoverlay_report stage phase report
	cd "${parcel}" && list_files >after &&
		LC_ALL=C comm -z -23 <(typed_paths before) <(typed_paths after) | cut -z -c 2- >removed &&
		LC_ALL=C comm -z -13 before after | cut -z -f 2- | cut -z -c 2- | LC_ALL=C sort -z |
		tar --create --file="${parcel}/added.tar.zst" --format=posix "${tar_options[@]}" --no-recursion --null --files-from=- &&
		rm before after
)

step_unpack() (
	nvoverlay_report stage phase start
	cd / && xargs --null rm -rf -- <"${parcel}/removed" &&
		tar --extract --file="${parcel}/added.tar.zst" "${tar_options[@]}"
)
