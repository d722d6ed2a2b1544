//! Advice on studies whose right answer is known.
