//! Tests that play the interpreter by hand.

mod constructors;
mod depth;
mod laws;
mod money;
mod prompt;
mod structured;
mod tools;
