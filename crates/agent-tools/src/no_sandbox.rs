//! Stands in for the sandbox on systems that have none.

use std::io;

use crate::environment::Variables;
use crate::layout::Layout;
use crate::{Command, Place, Unavailable};

/// Says which sandbox this machine gives, or why it gives none.
pub fn probe() -> Result<String, Unavailable> {
    Err(Unavailable(format!("it needs Linux, and this is {}", std::env::consts::OS)))
}

pub(crate) enum Sandbox {}

pub(crate) enum Jail {}

impl Sandbox {
    pub(crate) fn new(_: &Place, _: &Command, _: Layout, _: &mut Variables) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn jail(&self) -> io::Result<Jail> {
        match *self {}
    }

    pub(crate) fn explain(&self, _: &str, _: bool) -> Option<String> {
        match *self {}
    }
}

impl Jail {
    pub(crate) fn unshare(&self) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn furnish(&self) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn lock(&mut self) -> io::Result<()> {
        match *self {}
    }
}
