//! The drawing surface and its text. Lengths are whole tenths of a point, since `plotters` has only whole coordinates.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::render::Picture;

pub type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub const UNITS_PER_POINT: i32 = 10;
pub const INK: RGBColor = RGBColor(0x1a, 0x1a, 0x1a);
/// A viewer of the SVG that lacks DejaVu Sans takes the next, which is no wider.
const FONTS: &str = "DejaVu Sans, Verdana, sans-serif";

/// A picture of this size, on white.
pub fn paint(
    (width, height): (i32, i32),
    draw: impl FnOnce(&Canvas) -> anyhow::Result<()>,
) -> anyhow::Result<Picture> {
    let mut svg = String::new();
    {
        let canvas =
            SVGBackend::with_string(&mut svg, (width as u32, height as u32)).into_drawing_area();
        canvas.fill(&WHITE)?;
        draw(&canvas)?;
        canvas.present()?;
    }
    // `plotters` can neither give the picture a size on paper nor round the corners of lines.
    let points = |length: i32| f64::from(length) / f64::from(UNITS_PER_POINT);
    let on_paper = format!(
        r#"width="{}pt" height="{}pt" stroke-linejoin="round""#,
        points(width),
        points(height)
    );
    Ok(Picture {
        svg: svg.replacen(
            &format!(r#"width="{width}" height="{height}""#),
            &on_paper,
            1,
        ),
    })
}

/// A size of type.
#[derive(Clone, Copy)]
pub struct TypeSize(pub i32);

impl TypeSize {
    pub const TITLE: Self = Self(85);
    pub const LABEL: Self = Self(80);
    pub const SMALL: Self = Self(70);

    pub fn line_height(self) -> i32 {
        self.0 * 5 / 4
    }

    /// Text is placed by the middle of its height.
    pub fn style(self, alignment: HPos) -> TextStyle<'static> {
        // `plotters` divides a size by this number when it writes SVG.
        const SHRINKING: f64 = 1.24;
        (FONTS, f64::from(self.0) * SHRINKING)
            .into_font()
            .color(&INK)
            .pos(Pos::new(alignment, VPos::Center))
    }

    /// The width of a number: digits are the widest characters in one, but for a suffix or a sign.
    pub fn width_of_number(self, number: &str) -> i32 {
        number.chars().count() as i32 * self.0 * 2 / 3
    }

    /// The text is really set to find its width, which `plotters` only guesses.
    pub fn width(self, text: &str) -> anyhow::Result<i32> {
        let picture = paint((1, 1), |canvas| {
            Ok(canvas.draw_text(&for_xml(text), &self.style(HPos::Left), (0, 0))?)
        })?;
        Ok(
            (picture.tree()?.root().abs_bounding_box().width() * UNITS_PER_POINT as f32).ceil()
                as i32,
        )
    }

    /// Breaks text into lines that fit, after a space or a separator if there is one. Nothing is cut off, since long
    /// names often differ only at the end.
    pub fn wrap(self, text: &str, room: i32) -> anyhow::Result<Vec<String>> {
        let mut lines = Vec::new();
        let mut rest = for_xml(text);
        while !rest.is_empty() {
            let ends: Vec<usize> = rest
                .char_indices()
                .map(|(at, character)| at + character.len_utf8())
                .collect();
            // No character is narrower than a fifth of the type's size, which bounds what a line can hold.
            let mut count = ends.len().min((room * 5 / self.0).max(1) as usize);
            while count > 1
                && let width = self.width(&rest[..ends[count - 1]])?
                && width > room
            {
                count = (count * room as usize / width as usize).clamp(1, count - 1);
            }
            let fitting = &rest[..ends[count - 1]];
            let separator = fitting
                .rfind([' ', '/', '_', '-'])
                .filter(|at| count < ends.len() && *at > fitting.len() / 3);
            let line: String = rest
                .drain(..separator.map_or(fitting.len(), |at| at + 1))
                .collect();
            lines.push(line.trim().to_owned());
        }
        Ok(lines)
    }

    /// Writes lines downward from `top`.
    pub fn write(
        self,
        canvas: &Canvas,
        lines: &[String],
        alignment: HPos,
        (x, top): (i32, i32),
    ) -> anyhow::Result<()> {
        for (line, number) in lines.iter().zip(0..) {
            canvas.draw_text(
                line,
                &self.style(alignment),
                (x, top + self.line_height() * (2 * number + 1) / 2),
            )?;
        }
        Ok(())
    }

    pub fn height(self, lines: &[String]) -> i32 {
        self.line_height() * lines.len() as i32
    }
}

/// XML forbids control characters and two more.
fn for_xml(text: &str) -> String {
    crate::view::text::printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
