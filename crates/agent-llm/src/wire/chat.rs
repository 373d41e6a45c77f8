//! Chat Completions, as its many servers speak it.

mod calls;
pub(super) mod decode;
pub(super) mod encode;
mod reasoning;
