//! A study directory on disk: its journal, its curves and its lock.

pub mod curves;
mod error;
mod files;
mod lock;
mod logs;
mod migrations;
mod privacy;
mod reader;
pub mod requests;
#[cfg(test)]
mod tests;
mod writer;

pub use error::JournalError;
pub use files::{FORMAT, path, unused_name};
use files::{Header, open_to_append};
pub use lock::{Fence, Lock, Owner, owner};
pub use logs::RemoteLog;
pub use privacy::{create_dir, set_privacy};
pub use reader::{Follower, fold, read};
pub use writer::{Journal, Opening};
