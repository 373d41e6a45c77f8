//! Shared state for agents that loses no update.
