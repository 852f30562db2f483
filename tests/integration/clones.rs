//! Clones with unusual git settings.
