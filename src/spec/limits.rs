//! The most that a study file may ask for. `docs/study-file.md` states each, and a stored study must stay readable, so
//! they can only grow.

pub const FILE_BYTES: usize = 1 << 20;
/// The depth of tables and lists inside one another.
pub const NESTING: usize = 16;
/// Names in `[space]`, with the members of sets.
pub const PARAMETERS: usize = 1000;
/// Values of every `choice`, `glob`, `sets` and `points` together, which are held in memory.
pub const VALUES: u64 = 1_000_000;
pub const SEEDS: u64 = 100_000;
pub const GRID_CELLS: u64 = 10_000_000;
/// The runs of a grid: its cells times its seeds times its tasks.
pub const GRID_RUNS: u64 = 100_000_000;
/// The names, literals and operations of every `expr` and constraint together.
pub const EXPRESSION_TERMS: usize = 10_000;
/// Each cell of a grid with expressions is worked out. This bounds the cells times the parameters and terms.
pub const GRID_WORK: u64 = 50_000_000;
pub const TRIALS: u64 = 1_000_000_000;
/// Placeholders behind one string constant, through the other constants that it mentions.
pub const PLACEHOLDERS: usize = 256;
/// One run's command, environment and parameters, with their placeholders filled.
pub const FILLED_BYTES: usize = 16 << 20;
/// Any duration, in seconds. This is a hundred years.
pub const SECONDS: u64 = 3_155_760_000;
/// Any count of slots, jobs, reports or attempts.
pub const COUNT: u32 = 1_000_000;
/// Each member of a population is compared with every other at each interval.
pub const POPULATION: u32 = 1000;
