//! The agent loop, the init-work-verify-commit lifecycle, and Coder.
