//! The detector, as a client meets it.
