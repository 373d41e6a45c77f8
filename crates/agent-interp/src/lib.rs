//! The machine that runs agent programs, with its drivers.
