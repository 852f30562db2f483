# The little of ::gentoo's shell-completion.eclass that the overlay uses.

newbashcomp() { die "not available in the tests"; }
newfishcomp() { die "not available in the tests"; }
newzshcomp() { die "not available in the tests"; }
