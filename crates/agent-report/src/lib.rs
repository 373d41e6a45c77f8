//! A run as a transcript or a self-contained HTML page.

mod printable;

pub use printable::printable;
