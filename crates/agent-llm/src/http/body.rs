//! A request body made of shared blocks, which are sent without being joined.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Frame, SizeHint};

#[derive(Default)]
pub(crate) struct Body(VecDeque<Bytes>);

impl Body {
    pub(crate) fn push(&mut self, block: Bytes) {
        if !block.is_empty() {
            self.0.push_back(block);
        }
    }

    /// Puts `text` before the byte at `offset`.
    pub(crate) fn insert(&mut self, mut offset: usize, text: &'static str) {
        for (index, block) in self.0.iter_mut().enumerate() {
            if offset < block.len() {
                let before = block.split_to(offset);
                self.0.insert(index, Bytes::from_static(text.as_bytes()));
                self.0.insert(index, before);
                return;
            }
            offset -= block.len();
        }
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.pop_front().map(|block| Ok(Frame::data(block))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_empty()
    }

    /// Exact, so that the request has a `Content-Length`: some servers refuse a chunked one.
    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.iter().map(|block| block.len() as u64).sum())
    }
}
