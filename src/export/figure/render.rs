//! Turns a figure's SVG into PDF and PNG. Text is set in DejaVu Sans, so no font of the system is needed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Context, anyhow};
use resvg::{tiny_skia, usvg};

const POINTS_PER_INCH: f32 = 72.0;
const PIXELS_PER_INCH: f32 = 300.0;
/// A figure of very many panels gets a lower resolution, so that its pixels fit in memory.
const MOST_PIXELS: f32 = 64e6;

/// One unit of a parsed figure is one point.
static OPTIONS: LazyLock<usvg::Options> = LazyLock::new(|| {
    let mut options = usvg::Options {
        dpi: POINTS_PER_INCH,
        ..Default::default()
    };
    options
        .fontdb_mut()
        .load_font_data(dejavu::sans::regular().to_vec());
    options
});

pub struct Picture {
    pub svg: String,
}

impl Picture {
    pub(super) fn tree(&self) -> anyhow::Result<usvg::Tree> {
        Ok(usvg::Tree::from_str(&self.svg, &OPTIONS)?)
    }

    /// The file's bytes, and the characters that the font lacks.
    pub fn pdf(&self) -> anyhow::Result<(Vec<u8>, BTreeSet<String>)> {
        let tree = self.tree()?;
        // `svg2pdf` is built without its font subsetter, which takes long to compile, so text becomes outlines first.
        let outlines = Self {
            svg: tree.to_string(&usvg::WriteOptions::default()),
        }
        .tree()?;
        let pdf = svg2pdf::to_pdf(&outlines, Default::default(), Default::default())
            .map_err(|error| anyhow!("{error}"))?;
        Ok((pdf, missing_characters(tree.root())))
    }

    /// The file's bytes, and the characters that the font lacks.
    pub fn png(&self) -> anyhow::Result<(Vec<u8>, BTreeSet<String>)> {
        let tree = self.tree()?;
        let width = tree.size().width();
        let height = tree.size().height();
        let scale = (PIXELS_PER_INCH / POINTS_PER_INCH).min((MOST_PIXELS / width / height).sqrt());
        let pixels = tiny_skia::Pixmap::new(
            (width * scale).round() as u32,
            (height * scale).round() as u32,
        );
        let mut pixels = pixels.context("the figure has no area")?;
        resvg::render(
            &tree,
            tiny_skia::Transform::from_scale(scale, scale),
            &mut pixels.as_mut(),
        );
        Ok((pixels.encode_png()?, missing_characters(tree.root())))
    }
}

fn missing_characters(group: &usvg::Group) -> BTreeSet<String> {
    let in_node = |node: &usvg::Node| match node {
        usvg::Node::Group(group) => missing_characters(group),
        usvg::Node::Text(text) => {
            let glyphs = text
                .layouted()
                .iter()
                .flat_map(|span| &span.positioned_glyphs);
            glyphs
                .filter(|glyph| glyph.id.0 == 0)
                .map(|glyph| glyph.text.clone())
                .collect()
        }
        _ => BTreeSet::new(),
    };
    group.children().iter().flat_map(in_node).collect()
}
