//! OpenAI Responses, used without state on the server.

pub(super) mod decode;
pub(super) mod encode;
