# A substitute for ::gentoo's go-module.eclass, with only the parts that the examples use.

BDEPEND="dev-lang/go"
