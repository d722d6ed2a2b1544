//! Finds the identity of the code that an attempt is about to run.
