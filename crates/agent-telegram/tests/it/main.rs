//! The bot against the fake Bot API, with a real store and interpreter, and a scripted model.

mod access;
mod approvals;
mod chatting;
mod delivery;
mod fake;
mod fixture;
mod restarts;
