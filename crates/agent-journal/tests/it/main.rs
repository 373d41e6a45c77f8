//! Real stores in temporary folders, under a scripted model.

mod format;
mod mailbox;
mod owners;
mod runs;
mod size;
mod support;
