use std::cell::Cell;

use agent_op::{Message, Prompt, Response};

/// Folds the prompt's messages into a count, and gives how many had to be visited.
fn visits(prompt: &Prompt) -> usize {
    let visited = Cell::new(0);
    let total = prompt.fold_cached(
        0,
        || 0,
        |count, _, _| {
            *count += 1;
            visited.set(visited.get() + 1);
        },
    );
    assert_eq!(total, prompt.len());
    visited.get()
}

#[test]
fn a_fold_visits_only_new_messages_on_every_branch() {
    let trunk = Prompt::from("one").with(Response::says("two"));
    assert_eq!((visits(&trunk), visits(&trunk)), (2, 0));
    assert_eq!(visits(&trunk.clone().with(Message::user("left"))), 1);
    assert_eq!(visits(&trunk.clone().with(Message::user("right"))), 1);
    assert_eq!(visits(&trunk.with_system("other")), 2);
}

#[test]
fn a_fold_is_told_the_fingerprint_before_each_message() {
    let first = Prompt::from("one").with_system("s");
    let second = first.clone().with(Response::says("two"));
    let seen = second.fold_cached(0, Vec::new, |seen, _, before| seen.push(before));
    assert_eq!(seen, [first.without_messages().fingerprint(), first.fingerprint()]);
}

#[test]
fn fingerprints_tell_apart_roles_boundaries_and_systems() {
    let mut fingerprints = [
        Prompt::from("ab"),
        Prompt::from("a").with(Message::user("b")),
        Prompt::new().with(Response::says("ab")),
        Prompt::from("ab").with_system("s"),
    ]
    .map(|prompt| prompt.fingerprint());
    assert_eq!(fingerprints[0], Prompt::from("ab").with_max_output_tokens(1).fingerprint());
    fingerprints.sort_unstable();
    assert!(fingerprints.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn a_long_conversation_is_dropped_without_recursion() {
    let prompt = (0..200_000).fold(Prompt::new(), |prompt, _| prompt.with(Message::user("x")));
    assert_eq!(prompt.messages().len(), 200_000);
}
