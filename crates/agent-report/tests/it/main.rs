//! Transcripts and pages of traces that are written out here.

mod page;
mod story;
mod transcript;
