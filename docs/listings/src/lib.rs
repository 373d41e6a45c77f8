//! Compiles and runs the Rust listings of the manual, as doctests.
//!
//! Those of `harnesses.md` are tested with the example that they use, `examples/document-in-rust`.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    agents: "agents.md",
    durable_runs: "durable-runs.md",
    models: "models.md",
    programs: "programs.md",
    readme: "../README.md",
    state: "state.md",
    testing: "testing.md",
}
