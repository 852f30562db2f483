//! The image and the tree of a run.
