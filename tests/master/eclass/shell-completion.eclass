# A substitute for ::gentoo's shell-completion.eclass, with only the parts that the overlay uses.

newbashcomp() { die "not available in the tests"; }
newfishcomp() { die "not available in the tests"; }
newzshcomp() { die "not available in the tests"; }
