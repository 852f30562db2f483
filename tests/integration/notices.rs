//! `nightly --notify`.
