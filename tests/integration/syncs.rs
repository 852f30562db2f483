//! What a change to the tree or the profile costs, and what it builds again.
