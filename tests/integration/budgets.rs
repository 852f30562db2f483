//! Nights with a budget.
