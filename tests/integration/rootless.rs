//! Hosts on which the user is not root.
