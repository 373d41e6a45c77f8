//! Puts tool calls together from their pieces.
//!
//! In OpenAI's stream, `index` tells calls apart. Other servers leave it out or always send 0, give
//! no id or the same one, or repeat the id and the name on every piece.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::fault::Fault;
use crate::reply::{Call, Draft};
use crate::request::is_object;
use crate::wire::{Text, arguments, or_empty};

/// Each with the index that it was opened under.
#[derive(Default)]
pub(super) struct Calls(Vec<(Option<i64>, Call)>);

#[derive(Deserialize)]
pub(super) struct CallDelta<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    id: Option<Text<'a>>,
    function: Option<Function<'a>>,
    extra_content: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Text<'a>>,
    arguments: Option<&'a RawValue>,
}

impl Calls {
    /// A piece that is `whole` is a call by itself.
    pub(super) fn add(
        &mut self,
        piece: CallDelta<'_>,
        whole: bool,
        draft: &mut Draft<'_>,
    ) -> Result<(), Fault> {
        let function = piece.function.unwrap_or_default();
        let (id, name) = (or_empty(&piece.id), or_empty(&function.name));
        let more = arguments(function.arguments)?;
        let current = self.current(piece.index, id, name).filter(|_| !whole);
        if let Some(call) = current.map(|at| &self.0[at].1)
            && !id.is_empty()
            && (call.id == id && call.arguments == more && is_object(&more))
        {
            // The finished call, sent once more. It must not run twice.
            return Ok(());
        }
        let at = match current.filter(|at| continues(&self.0[*at].1, id, name, &more)) {
            Some(at) => at,
            None if id.is_empty() && name.is_empty() && more.is_empty() => return Ok(()),
            None => {
                draft.count_part();
                self.0.push((piece.index, Call::default()));
                self.0.len() - 1
            }
        };
        let call = &mut self.0[at].1;
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                field.push_str(value);
            }
        }
        // Some servers open with `{}`, and then stream the real arguments.
        if call.arguments == "{}" && more.starts_with('{') {
            call.arguments.clear();
        }
        draft.write(&mut call.arguments, &more);
        call.fields.extend(piece.extra_content.map(|it| ("extra_content".to_owned(), *it)));
        Ok(())
    }

    pub(super) fn into_calls(self) -> impl Iterator<Item = Call> {
        self.0.into_iter().map(|(_, call)| call)
    }

    /// The call that a piece would belong to, if it doesn't open one.
    fn current(&self, index: Option<i64>, id: &str, name: &str) -> Option<usize> {
        let last = |id: Option<&str>| {
            self.0.iter().rposition(|(own, call)| {
                (index.is_none() || *own == index) && id.is_none_or(|id| call.id == id)
            })
        };
        if id.is_empty() {
            last(None).or(self.0.len().checked_sub(1).filter(|_| name.is_empty()))
        } else {
            last(Some(id)).or_else(|| last(None))
        }
    }
}

fn continues(call: &Call, id: &str, name: &str, more: &str) -> bool {
    let differs = |own: &str, new: &str| !own.is_empty() && !new.is_empty() && own != new;
    if differs(&call.name, name) {
        false
    } else if differs(&call.id, id) {
        name.is_empty() && !is_object(&call.arguments)
    } else {
        name.is_empty() || !more.trim_start().starts_with('{') || !is_object(&call.arguments)
    }
}
