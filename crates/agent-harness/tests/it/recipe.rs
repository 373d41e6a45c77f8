//! Harnesses that TOML files define, with real commands and a scripted model.

#![allow(clippy::unwrap_used)]

mod document;
mod endings;
mod forks;
mod migration;
mod mistakes;
mod nginx;
mod phases;
mod project;
mod trust;
