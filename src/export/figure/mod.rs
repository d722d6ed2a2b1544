//! Draws learning curves for a paper, as SVG, PDF or PNG, and writes the numbers drawn as CSV.
//!
//! `plotters` writes the SVG, and `resvg` and `svg2pdf` convert it, with a font that the binary carries.

mod axis;
mod canvas;
mod data;
mod layout;
mod palette;
mod panel;
mod render;

pub use data::csv;
pub use layout::{FigureOptions, MOST_LINES, MOST_PANELS, draw};
pub use render::Picture;
