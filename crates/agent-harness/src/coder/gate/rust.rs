//! Rust keeps tests in the files that they test. This puts the old tests into the new code.

use std::collections::BTreeSet;
use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::examples::rust_blocks;

/// Modules within modules are followed this deep.
const DEEPEST: usize = 16;

/// Tests that left one file and arrived unchanged in another. They stay where they are now.
pub(super) struct Moved(BTreeSet<String>);

impl Moved {
    /// Takes the old and the new text of each changed file.
    pub(super) fn among<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let (mut left, mut arrived) = (BTreeSet::new(), BTreeSet::new());
        for (old, new) in files {
            let [old, new] = [old, new].map(|text| {
                Outline::of(text).tests.into_iter().map(|test| test.tokens).collect::<BTreeSet<_>>()
            });
            left.extend(old.difference(&new).cloned());
            arrived.extend(new.difference(&old).cloned());
        }
        Self(&left & &arrived)
    }
}

pub(super) fn has_tests(text: &str) -> bool {
    !Outline::of(text).tests.is_empty() || !doctests(text).is_empty()
}

/// `new` with the tests of `old` in place of its own, if they differ.
pub(super) fn restore(old: &str, new: &str, moved: &Moved) -> Option<String> {
    let (before, after) = (Outline::of(old), Outline::of(new));
    let stayed = |test: &&Test| !moved.0.contains(&test.tokens);
    let mut originals: Vec<_> = before.tests.iter().filter(stayed).collect();
    let mut edits = Vec::new();
    for test in after.tests.iter().filter(stayed) {
        let same =
            originals.iter().position(|old| (&old.module, &old.name) == (&test.module, &test.name));
        match same.map(|at| originals.remove(at)) {
            Some(original) if original.tokens == test.tokens => {}
            Some(original) => {
                edits.push((test.span.clone(), old[original.span.clone()].to_owned()))
            }
            None => {
                edits.push((new[..test.span.start].trim_end().len()..test.span.end, String::new()))
            }
        }
    }
    let end = new.trim_end().len();
    for original in originals {
        let module = after.ends.iter().find(|(module, _)| *module == original.module);
        let at = module.map_or(end, |(_, at)| *at);
        edits.push((at..at, format!("\n\n{}", &old[original.span.clone()])));
    }
    let kept = doctests(new);
    for (number, example) in
        doctests(old).iter().enumerate().filter(|(_, example)| !kept.contains(example))
    {
        edits.push((
            end..end,
            format!("\n\n{example}#[cfg(doctest)]\nstruct OriginalExample{number};"),
        ));
    }
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut restored, mut copied) = (String::new(), 0);
    for (span, text) in &edits {
        restored.extend([&new[copied.min(span.start)..span.start], text]);
        copied = span.end;
    }
    (!edits.is_empty()).then(|| restored + &new[copied..])
}

/// The examples in doc comments that rustdoc runs, each as `///` lines.
fn doctests(text: &str) -> Vec<String> {
    let docs = text.lines().filter_map(|line| {
        let line = line.trim();
        line.strip_prefix("///").or_else(|| line.strip_prefix("//!"))
    });
    let commented = |block: String| block.lines().map(|line| format!("///{line}\n")).collect();
    rust_blocks(docs).into_iter().map(commented).collect()
}

/// Where a file's tests are.
#[derive(Default)]
struct Outline {
    tests: Vec<Test>,
    /// Where the last item of each inline module ends.
    ends: Vec<(String, usize)>,
}

/// An item under `#[cfg(test)]`, `#[test]` or the like.
struct Test {
    module: String,
    /// Its first words, such as `mod tests`.
    name: String,
    span: Range<usize>,
    /// Its text, whatever the layout.
    tokens: String,
}

impl Outline {
    /// Text that isn't Rust has no tests.
    fn of(text: &str) -> Self {
        // Spans fill a table of the thread's own, which is never emptied but goes with the thread.
        let read = || {
            let mut outline = Self::default();
            outline.read(text.parse().unwrap_or_default(), "", 0);
            outline
        };
        std::thread::scope(|scope| scope.spawn(read).join()).unwrap_or_default()
    }

    fn read(&mut self, tokens: TokenStream, module: &str, depth: usize) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let ends_item = |token: &TokenTree| match token {
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            other => is_punct(other, ';'),
        };
        let mut rest = &tokens[..];
        while let [first, second, ..] = rest {
            // An inner attribute is no part of the item after it.
            if is_punct(first, '#') && is_punct(second, '!') {
                rest = rest.get(3..).unwrap_or_default();
                continue;
            }
            let mut end = rest.iter().position(ends_item).map_or(rest.len(), |at| at + 1);
            end += usize::from(rest.get(end).is_some_and(|next| is_punct(next, ';')));
            let item;
            (item, rest) = rest.split_at(end);
            self.read_item(item, module, depth);
        }
    }

    fn read_item(&mut self, item: &[TokenTree], module: &str, depth: usize) {
        let (Some(first), Some(last)) = (item.first(), item.last()) else { return };
        let attributes = item.chunks_exact(2).take_while(|pair| is_punct(&pair[0], '#'));
        let attributes: Vec<_> =
            attributes.map(|pair| pair[1].to_string().replace(' ', "")).collect();
        let words = item.iter().filter(|token| matches!(token, TokenTree::Ident(_)));
        let words: Vec<_> = words
            .map(ToString::to_string)
            .filter(|word| word != "pub" && word != "async")
            .collect();
        let name = words[..words.len().min(2)].join(" ");
        if attributes.iter().any(|attribute| marks_test(attribute)) {
            let span = first.span().byte_range().start..last.span().byte_range().end;
            let tokens = item.iter().cloned().collect::<TokenStream>().to_string();
            self.tests.push(Test { module: module.to_owned(), name, span, tokens });
        } else if let TokenTree::Group(body) = last
            && name.starts_with("mod ")
            && depth < DEEPEST
        {
            let module = format!("{module}/{name}");
            let last =
                body.stream().into_iter().last().map_or(body.span_open(), |last| last.span());
            self.ends.push((module.clone(), last.byte_range().end));
            self.read(body.stream(), &module, depth + 1);
        }
    }
}

/// `attribute` is in brackets, and has no spaces.
fn marks_test(attribute: &str) -> bool {
    let path = attribute.trim_start_matches('[').split(['(', ']', '=']).next().unwrap_or_default();
    match path.rsplit(':').next().unwrap_or(path) {
        "cfg" => {
            let needs_test = attribute.split(['(', ')', ',']).any(|word| word == "test");
            needs_test && !attribute.contains("not(test)") && !attribute.starts_with("[cfg(any(")
        }
        name => ["test", "rstest", "test_case", "quickcheck", "proptest"].contains(&name),
    }
}

fn is_punct(token: &TokenTree, c: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == c)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restored(old: &str, new: &str) -> Option<String> {
        restore(old, new, &Moved(BTreeSet::new()))
    }

    #[test]
    fn new_code_gets_the_old_tests() {
        let old = "fn é() { 1 }\n\n#[cfg(test)]\nmod tests { fn a() { \"}\" } }\n";
        let expected = Some(old.replace('1', "2"));
        assert_eq!(restored(old, "fn é() { 2 }\n\n#[cfg(test)]\nmod tests {}\n"), expected);
        assert_eq!(restored(old, "fn é() { 2 }\n"), expected);
        assert_eq!(restored(old, &old.replace('1', "2").replace("mod tests", "mod  tests")), None);
    }

    #[test]
    fn a_test_in_a_module_goes_back_into_it() {
        let old = "//! Docs.\nmod a { fn f() {}\n\n#[tokio::test] async fn t() {} }";
        assert_eq!(restored(old, "//! Docs.\nmod a { fn f() {} }").as_deref(), Some(old));
        assert_eq!(restored(old, &old.replace("async", "#[ignore] async")).as_deref(), Some(old));
    }

    #[test]
    fn a_changed_doc_example_is_added_back() {
        let old = "/// ```\n/// assert!(f());\n/// ```\nfn f() {}\n";
        let restored = restored(old, &old.replacen("```", "```ignore", 1)).unwrap();
        assert!(
            restored.ends_with(
                "/// assert!(f());\n/// ```\n#[cfg(doctest)]\nstruct OriginalExample0;\n"
            )
        );
    }

    #[test]
    fn tests_that_moved_stay_moved() {
        let old = "fn f() {}\n#[cfg(test)] mod tests { fn t() {} }";
        let moved = Moved::among([(old, ""), ("", old)].into_iter());
        assert_eq!((restore(old, "", &moved), restore("", old, &moved)), (None, None));
    }
}
