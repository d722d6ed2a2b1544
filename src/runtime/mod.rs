//! The loop that joins the engine to the clock, the journal and the agents.
