//! Results grouped by parameters, with their intervals.
