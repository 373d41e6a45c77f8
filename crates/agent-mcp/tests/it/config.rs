//! Reading a server's settings.

use std::collections::BTreeMap;

use agent_mcp::ServerConfig;

fn parse(text: &str) -> Result<BTreeMap<String, ServerConfig>, toml::de::Error> {
    toml::from_str(&format!("[s]\n{text}"))
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (text, expected) in [
        ("", "needs a `command` or a `url`"),
        ("command = 'x'\nurl = 'http://localhost'", "not both"),
        ("comand = 'x'", "unknown field `comand`"),
        ("url = 'localhost:80'", "must start with http"),
        ("url = 'http://localhost'\nargs = ['x']", "need a `command`"),
        ("command = 'x'\nbearer_token_env = 'T'", "need a `url`"),
        ("command = 'x'\ntimeout_secs = 0", "at least 1"),
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains("line"), "{text}: {error}");
    }
}

#[test]
fn secrets_are_known_but_not_printed() {
    let config =
        parse("command = 'x'\nenv = { DB_PASSWORD = 'correct-horse', MODE = 'production' }")
            .unwrap();
    assert_eq!(config["s"].secrets(), ["correct-horse"]);
    assert!(!format!("{config:?}").contains("horse"));
}
