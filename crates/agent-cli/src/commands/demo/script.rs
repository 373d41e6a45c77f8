//! The demo's repository, and the model that is scripted to mend it at the second try.

use agent_interp::testing::{ScriptedModel, calls};
use agent_op::{Message, Price, Response, Usd};
use serde_json::{Value, json};

use crate::spec::ModelSpec;

/// The scripted model's name. No provider has it.
pub(crate) const SCRIPTED: &str = "scripted";

pub(super) const TASK: &str = "The leap year test fails. Fix leap.sh.";
pub(super) const CHECK: &str = "sh test.sh";
pub(super) const FILES: [(&str, &str); 2] = [("leap.sh", LEAP), ("test.sh", TEST)];

const LEAP: &str = "\
# Succeeds if the year $1 is a leap year.
is_leap() {
    [ $(($1 % 4)) -eq 0 ]
}
";

const TEST: &str = r#". ./leap.sh

failures=0
expect() {
    if is_leap "$1"; then got=leap; else got=common; fi
    if [ "$got" = "$2" ]; then
        echo "ok    $1 is a $2 year"
    else
        echo "FAIL  $1 is a $2 year, but is_leap says $got"
        failures=$((failures + 1))
    fi
}

expect 2023 common
expect 2024 leap
expect 1900 common
expect 2000 leap
[ "$failures" -eq 0 ]
"#;

/// It picks its reply by the number that it has given, so a resumed run goes on in step.
pub(crate) fn scripted_model(spec: &ModelSpec) -> ScriptedModel {
    let price = spec.price.clone().unwrap_or_else(|| Price::per_million(Usd::ZERO, Usd::ZERO));
    ScriptedModel::from_fn(|request| {
        let is_reply = |message: &&Message| matches!(message, Message::Assistant(_));
        Ok(reply(request.prompt.messages().filter(is_reply).count()))
    })
    .with_info(|info| info.price = Some(price))
}

fn reply(turn: usize) -> Response {
    let by_four = "[ $(($1 % 4)) -eq 0 ]";
    let not_century = "[ $(($1 % 100)) -ne 0 ]";
    let edit =
        |old: &str, new: String| ("edit_file", json!({"path": "leap.sh", "old": old, "new": new}));
    match turn {
        0 => acts(
            "I'll read the code, and run the test.",
            [("read_file", json!({"path": "leap.sh"})), ("shell", json!({"command": CHECK}))],
        ),
        1 => acts(
            "1900 is a century, and centuries aren't leap years.",
            [edit(by_four, format!("{by_four} && {not_century}"))],
        ),
        2 => Response::says("Treat centuries as common years"),
        3 => acts(
            "That broke 2000: every fourth century is a leap year after all.",
            [edit(not_century, format!("{{ {not_century} || [ $(($1 % 400)) -eq 0 ]; }}"))],
        ),
        _ => Response::says(
            "Apply the century rules in is_leap\n\n\
             A century is a leap year only if 400 divides it, so 1900 isn't and 2000 is.",
        ),
    }
}

fn acts<const N: usize>(thought: &str, tools: [(&str, Value); N]) -> Response {
    Response { content: thought.into(), ..calls(tools) }
}
