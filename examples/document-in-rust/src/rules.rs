//! What a page must be like. No check uses a network.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::Desk;

const MOST_WORDS: usize = 300;

pub(crate) const RULES: &str = "\
    - Start with a `# ` title, include a `## Summary` section, and keep to 300 words.\n\
    - Write no HTML.\n\
    - Link only to the site's pages, to headings, and to addresses that the sources give.";

/// All that is wrong with `draft`, which is to be the page `name`.
pub(crate) fn problems(draft: &str, name: &str, desk: &Desk) -> Vec<String> {
    let mut problems = Vec::new();
    if !draft.starts_with("# ") {
        problems.push("The first line must be a title that starts with `# `.".to_owned());
    }
    if !anchors(draft).iter().any(|anchor| anchor == "summary") {
        problems.push("Add a `## Summary` section.".to_owned());
    }
    let words = draft.split_whitespace().count();
    if words > MOST_WORDS {
        problems.push(format!("The page has {words} words. The limit is {MOST_WORDS}."));
    }
    let mut targets: Vec<_> = addresses(draft).map(str::to_owned).collect();
    for event in Parser::new(draft) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => {
                problems.push(format!("Remove the HTML: {}", html.trim()));
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                targets.push(dest_url.into_string());
            }
            _ => {}
        }
    }
    targets.sort();
    targets.dedup();
    problems.extend(targets.iter().filter_map(|target| broken(target, draft, name, desk)));
    problems
}

fn broken(target: &str, draft: &str, name: &str, desk: &Desk) -> Option<String> {
    if target.contains(':') {
        let given = desk.sources.values().flat_map(|text| addresses(text)).any(|it| it == target);
        return (!given).then(|| format!("No source gives the address {target}"));
    }
    let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
    let page = match desk.pages.get(path) {
        _ if path.is_empty() || path == name => draft,
        Some(page) => page,
        None => return Some(format!("The site has no page {path}")),
    };
    let found = anchor.is_empty() || anchors(page).iter().any(|it| it == anchor);
    (!found).then(|| format!("There is no heading for {target}"))
}

/// The outside addresses in a text, less the punctuation that ends a sentence.
fn addresses(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "<>()[]\"".contains(c));
    let outside = words.filter(|word| word.starts_with("http://") || word.starts_with("https://"));
    outside.map(|word| word.trim_end_matches(['.', ',', ';', ':', '!', '?']))
}

fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut text) = (Vec::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(piece) | Event::Code(piece) => text.push_str(&piece),
            Event::End(TagEnd::Heading(_)) => {
                let mut anchor = text.to_lowercase().replace(' ', "-");
                anchor.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}
