//! The colour and the dashes of each line.

use plotters::prelude::*;

use super::canvas::Canvas;

/// The palette of Okabe and Ito ("Color Universal Design", 2008), which readers with any common colour blindness can
/// tell apart. Its yellow is left out, being too faint on white.
const OKABE_ITO: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
];
/// The lengths of a dash and of a gap, for each round through the palette.
const DASHES: [Option<(i32, i32)>; 3] = [None, Some((40, 20)), Some((12, 14))];
/// Points along the viridis colour map, whose lightness rises evenly, short of its faint yellow end.
const VIRIDIS: [[f64; 3]; 5] = [
    [68.0, 1.0, 84.0],
    [62.0, 74.0, 137.0],
    [38.0, 130.0, 142.0],
    [53.0, 183.0, 121.0],
    [180.0, 222.0, 44.0],
];

#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: RGBColor,
    dashes: Option<(i32, i32)>,
}

impl Pen {
    pub const WIDTH: u32 = 12;

    /// The pen for one of `count` lines. Too many to tell apart get a scale of colours, which at least shows their order.
    pub fn nth(place: usize, count: usize) -> Self {
        if count <= OKABE_ITO.len() * DASHES.len() {
            return Self {
                colour: OKABE_ITO[place % OKABE_ITO.len()],
                dashes: DASHES[place / OKABE_ITO.len()],
            };
        }
        let position = place as f64 / count as f64 * (VIRIDIS.len() - 1) as f64;
        let from = VIRIDIS[position as usize];
        let to = VIRIDIS[position as usize + 1];
        let [red, green, blue] =
            [0, 1, 2].map(|part| (from[part] + (to[part] - from[part]) * position.fract()) as u8);
        Self {
            colour: RGBColor(red, green, blue),
            dashes: None,
        }
    }

    /// A single point is drawn as a dot.
    pub fn stroke(
        self,
        canvas: &Canvas,
        path: Vec<(i32, i32)>,
        width: u32,
        opacity: f64,
    ) -> anyhow::Result<()> {
        let style = self.colour.mix(opacity).stroke_width(width);
        match (path.as_slice(), self.dashes) {
            ([], _) => {}
            ([only], _) => canvas.draw(&Circle::new(*only, 3 * width / 2, style.filled()))?,
            (_, Some((dash, gap))) => canvas.draw(&plotters::element::DashedPathElement::new(
                path, dash, gap, style,
            ))?,
            (_, None) => canvas.draw(&PathElement::new(path, style))?,
        }
        Ok(())
    }
}
