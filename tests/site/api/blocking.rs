//! Blocked domains and pages.
