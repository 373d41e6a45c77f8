//! A streaming model client for Anthropic, OpenAI and compatible servers.
