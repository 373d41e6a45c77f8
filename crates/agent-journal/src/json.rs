//! JSON that can always be read back.
//!
//! serde_json writes any depth but reads only 128 levels, and a record wraps a tool's result in
//! several more. So reading has no limit of its own, and writing has one that the stack can bear.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::ser::Formatter;
use serde_json::{Deserializer, Serializer};

use crate::error::{Result, StoreError};

pub(crate) const MAX_DEPTH: usize = 400;

/// Appends `value` to `bytes`.
pub(crate) fn write(bytes: &mut Vec<u8>, value: &impl Serialize) -> Result<()> {
    // Writing to memory can't fail, so an IO error is the formatter's.
    value
        .serialize(&mut Serializer::with_formatter(bytes, Depth(0)))
        .map_err(|e| if e.is_io() { StoreError::TooDeep } else { StoreError::NotJson(e) })
}

pub(crate) fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write(&mut bytes, value)?;
    Ok(bytes)
}

/// Reads what [`write`] wrote.
pub(crate) fn read<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let mut deserializer = Deserializer::from_slice(bytes);
    deserializer.disable_recursion_limit();
    let value = T::deserialize(&mut deserializer)?;
    deserializer.end().map(|()| value)
}

/// Compact JSON, which fails past [`MAX_DEPTH`].
struct Depth(usize);

impl Depth {
    fn open<W: io::Write + ?Sized>(&mut self, writer: &mut W, bracket: u8) -> io::Result<()> {
        self.0 += 1;
        if self.0 > MAX_DEPTH {
            return Err(io::ErrorKind::InvalidData.into());
        }
        writer.write_all(&[bracket])
    }

    fn close<W: io::Write + ?Sized>(&mut self, writer: &mut W, bracket: u8) -> io::Result<()> {
        self.0 -= 1;
        writer.write_all(&[bracket])
    }
}

impl Formatter for Depth {
    fn begin_array<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b'[')
    }

    fn end_array<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b']')
    }

    fn begin_object<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b'{')
    }

    fn end_object<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b'}')
    }
}
