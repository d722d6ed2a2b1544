//! Draws one panel: its grid, its axes, and each line with its band.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::FigureAxis;
use super::canvas::{Canvas, INK, TypeSize};
use super::palette::Pen;
use crate::view::results::{CurvePanel, CurvePoint};

const GRID: RGBColor = RGBColor(0xe4, 0xe4, 0xe4);
const RULE_WIDTH: u32 = 5;
const TICK_LENGTH: i32 = 25;
/// Between a tick and its label.
const TICK_GAP: i32 = 20;
const BAND_OPACITY: f64 = 0.18;
const MOST_REWARD_TICKS: usize = 7;

/// The height of the ticks and their labels under a panel.
pub fn bottom_margin() -> i32 {
    TICK_LENGTH + TICK_GAP + TypeSize::SMALL.line_height()
}

pub struct PanelDrawing<'a> {
    panel: &'a CurvePanel,
    rewards: FigureAxis,
}

impl<'a> PanelDrawing<'a> {
    pub fn new(panel: &'a CurvePanel, is_log: bool) -> Self {
        let points = panel.lines.iter().flat_map(|line| &line.points);
        let rewards =
            points.flat_map(|point| point.interval.into_iter().flatten().chain([point.value]));
        Self {
            panel,
            rewards: FigureAxis::of_rewards(rewards, is_log, MOST_REWARD_TICKS),
        }
    }

    /// The width of the ticks and their labels beside the panel.
    pub fn left_margin(&self) -> i32 {
        let labels = self
            .rewards
            .ticks
            .iter()
            .map(|(_, label)| TypeSize::SMALL.width_of_number(label));
        TICK_LENGTH + TICK_GAP + labels.max().unwrap_or(0)
    }

    /// The axis with the most ticks whose labels do not touch.
    fn steps(&self, width: i32) -> FigureAxis {
        let steps = || {
            self.panel
                .lines
                .iter()
                .flat_map(|line| &line.points)
                .map(|point| point.step)
        };
        let fits = |axis: &FigureAxis| {
            axis.ticks.windows(2).all(|pair| {
                let distance = axis.place(pair[1].0, 0, width) - axis.place(pair[0].0, 0, width);
                pair.iter().all(|(_, label)| {
                    TypeSize::SMALL.width_of_number(label) + TypeSize::SMALL.0 / 2 <= distance
                })
            })
        };
        let mut candidates = (3..=7)
            .rev()
            .map(|most| FigureAxis::of_steps(steps(), most));
        candidates
            .find(fits)
            .unwrap_or_else(|| FigureAxis::of_steps(steps(), 2))
    }

    /// The four lengths are the edges of the area that holds the curves. `lines` is how many the legend has.
    pub fn draw(
        &self,
        canvas: &Canvas,
        [left, top, right, bottom]: [i32; 4],
        lines: usize,
    ) -> anyhow::Result<()> {
        let rule = |path: Vec<(i32, i32)>, colour: RGBColor| {
            canvas.draw(&PathElement::new(path, colour.stroke_width(RULE_WIDTH)))
        };
        rule(vec![(left, top), (left, bottom), (right, bottom)], INK)?;
        if self.panel.lines.iter().all(|line| line.points.is_empty()) {
            let middle = (left.midpoint(right), top.midpoint(bottom));
            return Ok(canvas.draw_text(
                "no reports",
                &TypeSize::SMALL.style(HPos::Center),
                middle,
            )?);
        }
        let steps = self.steps(right - left);
        let x = |step| steps.place(step, left, right);
        let y = |reward| self.rewards.place(reward, bottom, top);
        for (reward, label) in &self.rewards.ticks {
            let y = y(*reward);
            rule(vec![(left + RULE_WIDTH as i32, y), (right, y)], GRID)?;
            rule(vec![(left - TICK_LENGTH, y), (left, y)], INK)?;
            // Text is centred by its small letters, and digits are taller.
            let place = (left - TICK_LENGTH - TICK_GAP, y + TypeSize::SMALL.0 / 10);
            canvas.draw_text(label, &TypeSize::SMALL.style(HPos::Right), place)?;
        }
        for (step, label) in &steps.ticks {
            let x = x(*step);
            rule(vec![(x, bottom), (x, bottom + TICK_LENGTH)], INK)?;
            // A long label at the end of the last panel would reach past the figure's edge.
            let furthest =
                canvas.dim_in_pixel().0 as i32 - TypeSize::SMALL.width_of_number(label) / 2;
            let place = (
                x.min(furthest),
                bottom + TICK_LENGTH + (TICK_GAP + TypeSize::SMALL.line_height()) / 2,
            );
            canvas.draw_text(label, &TypeSize::SMALL.style(HPos::Center), place)?;
        }
        // All bands come first, so that none veils a line.
        for line in &self.panel.lines {
            let colour = Pen::nth(line.key, lines).colour.mix(BAND_OPACITY);
            let edge = |side: usize| {
                line.points
                    .iter()
                    .filter_map(move |point| Some((x(point.step), y(point.interval?[side]))))
            };
            let outline: Vec<_> = edge(0).chain(edge(1).rev()).collect();
            match outline.len() {
                0 => {}
                2 => canvas.draw(&PathElement::new(
                    outline,
                    colour.stroke_width(4 * Pen::WIDTH),
                ))?,
                _ => canvas.draw(&Polygon::new(outline, colour))?,
            }
        }
        for line in &self.panel.lines {
            let pen = Pen::nth(line.key, lines);
            let place = |point: &CurvePoint| (x(point.step), y(point.value));
            let with_all_seeds: Vec<_> = line
                .points
                .iter()
                .filter(|point| point.n == line.seeds)
                .map(place)
                .collect();
            if with_all_seeds.len() < line.points.len() {
                pen.stroke(
                    canvas,
                    line.points.iter().map(place).collect(),
                    Pen::WIDTH / 2,
                    0.6,
                )?;
            }
            pen.stroke(canvas, with_all_seeds, Pen::WIDTH, 1.0)?;
        }
        Ok(())
    }
}
