//! A run as a transcript or a self-contained HTML page.
//!
//! ```
//! use agent_report::agent_op::{Entry, Event, Trace};
//! use agent_report::{Account, Detail};
//!
//! let event = Event::Said("<b>Name a knot.</b>".into());
//! let entry = Entry { at: Default::default(), branch: Default::default(), event };
//! let trace = Trace::from_iter([entry]);
//!
//! let account = Account { title: "Knots", status: "running", ..Account::of(&trace) };
//! assert!(account.transcript(Detail::Brief).contains("<b>Name a knot.</b>"));
//! assert!(account.page().contains("&lt;b&gt;Name a knot.&lt;/b&gt;"));
//! ```
//!
//! Whatever a model, a tool or a user wrote stays text: a transcript holds nothing that a terminal
//! obeys, and a page has no script and loads nothing. This crate does no IO, and knows nothing of
//! stores or harnesses.

mod account;
mod page;
mod printable;
mod steps;
mod transcript;
mod units;

pub use agent_op;

pub use account::{Account, Detail};
pub use printable::{one_line, printable};
pub use steps::gist;
pub use units::{cost, count};
