# The little of ::gentoo's go-module.eclass that the examples use.

BDEPEND="dev-lang/go"
