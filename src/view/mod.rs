//! Leaderboards, statistics and advice: numbers for display.
