//! Why an attempt failed, and the one place where that becomes a [`ModelError`].

mod rejection;

use std::time::Duration;

use agent_op::{ModelError, ModelErrorKind, Usage};

pub(crate) use self::rejection::Rejection;
use crate::route::Route;

/// How much of a server's text goes into a message.
const QUOTED_CHARS: usize = 600;

#[derive(Debug)]
pub(crate) enum Fault {
    Unreachable(String),
    /// The reply broke off or couldn't be read.
    Broken(String),
    /// What came back is not a model's reply at all. This holds its beginning.
    Foreign(String),
    Stalled(Duration),
    Overtime(Duration),
    /// The reply passed this limit.
    TooLong(String),
    Rejected(Box<Rejection>),
}

/// A fault, and how far the reply had come.
pub(crate) struct Failed {
    pub(crate) fault: Fault,
    /// Whether the model had set to work.
    pub(crate) begun: bool,
    /// The final count, if it came.
    pub(crate) usage: Option<Usage>,
}

impl Failed {
    pub(crate) fn explain(self, route: &Route) -> ModelError {
        use ModelErrorKind::{BrokenStream, InvalidRequest, Truncated, Unreachable};
        let (model, url) = (&route.endpoint.model, &route.endpoint.url);
        let hopeless = |kind, message| ModelError {
            retryable: false,
            billed: true,
            ..ModelError::new(kind, message)
        };
        let error = match self.fault {
            Fault::Unreachable(cause) => {
                let untrusted = cause.to_ascii_lowercase().contains("certificate");
                let remedy = match (untrusted, route.endpoint.loopback) {
                    (true, _) => "Add its authority to the system's certificates, or SSL_CERT_FILE",
                    (_, true) => "Check that the server is running, and the base URL",
                    (_, false) => "Check the network, any proxy, and the base URL",
                };
                let message = format!("can't reach {url}: {}. {remedy}", quote(&cause, route));
                ModelError { retryable: !untrusted, ..ModelError::new(Unreachable, message) }
            }
            Fault::Broken(cause) => {
                let message = format!("the reply of {model} broke off: {}", quote(&cause, route));
                ModelError::new(BrokenStream, message)
            }
            Fault::Foreign(start) => {
                let start = quote(&start, route);
                let message =
                    format!("{url} sent no model's reply, but: {start}. Check the base URL");
                hopeless(InvalidRequest, message)
            }
            Fault::Stalled(idle) => {
                ModelError::new(BrokenStream, format!("{model} sent nothing for {idle:?}"))
            }
            Fault::Overtime(limit) => {
                hopeless(BrokenStream, format!("{model} was still replying after {limit:?}"))
            }
            Fault::TooLong(limit) => {
                hopeless(Truncated, format!("the reply of {model} ran past {limit}, and was ended"))
            }
            Fault::Rejected(rejection) => rejection.explain(route),
        };
        let billed = error.billed || self.begun || self.usage.is_some();
        ModelError { billed, usage: self.usage, ..error }
    }
}

/// Outside text as one short line, with no secrets and nothing that a terminal would obey.
fn quote(text: &str, route: &Route) -> String {
    let text = route.redact(text);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(QUOTED_CHARS) {
        line.replace_range(end.., "…");
    }
    line
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Broken(format!("unreadable JSON: {error}"))
    }
}

impl From<Rejection> for Fault {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(Box::new(rejection))
    }
}
