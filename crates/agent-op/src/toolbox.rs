//! A set of tools.

use std::fmt;
use std::sync::Arc;

use crate::Tool;

/// Tools by name, in the order that they were added. Cloning it takes constant time.
#[derive(Clone, Default)]
pub struct Toolbox(Arc<Vec<Arc<dyn Tool>>>);

impl Toolbox {
    /// No tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tool, in place of any that has the same name.
    pub fn with(mut self, tool: impl Tool + 'static) -> Self {
        self.extend([Arc::new(tool) as Arc<dyn Tool>]);
        self
    }

    /// The tool of this name.
    pub fn get(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.iter().find(|tool| &*tool.spec().name == name)
    }

    /// All the tools.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.0.iter()
    }

    /// The names of all the tools.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|tool| &*tool.spec().name)
    }
}

impl Extend<Arc<dyn Tool>> for Toolbox {
    fn extend<I: IntoIterator<Item = Arc<dyn Tool>>>(&mut self, new: I) {
        let tools = Arc::make_mut(&mut self.0);
        for tool in new {
            tools.retain(|old| old.spec().name != tool.spec().name);
            tools.push(tool);
        }
    }
}

impl FromIterator<Arc<dyn Tool>> for Toolbox {
    fn from_iter<I: IntoIterator<Item = Arc<dyn Tool>>>(tools: I) -> Self {
        let mut toolbox = Self::new();
        toolbox.extend(tools);
        toolbox
    }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
