//! Figures of learning curves.
