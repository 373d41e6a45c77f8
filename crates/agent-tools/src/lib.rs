//! File, search and shell tools for agents, with a sandbox.
