//! The state machines run in virtual time here, so no test sleeps.

mod allocator;
mod lease;
mod parsing;
mod queue;
mod reconnect;
mod testing;
