//! Large repositories, and GitHub's limits.
