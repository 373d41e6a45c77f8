//! Agent runs stored in SQLite, to resume, replay and fork.
