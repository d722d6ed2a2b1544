//! The lines and the live area that a running study shows.
