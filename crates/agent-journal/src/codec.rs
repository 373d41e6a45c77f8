//! How a record or a setup is stored: as JSON in one zstd frame, with a checksum.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zstd::bulk::Compressor;
use zstd::zstd_safe::DCtx;

use crate::error::{Result, StoreError};
use crate::json;

const LEVEL: i32 = 1;

/// Keeps zstd's working memory between values.
#[derive(Default)]
pub(crate) struct Encoder(Compressor<'static>);

impl Encoder {
    pub(crate) fn encode(&mut self, value: &impl Serialize) -> Result<Vec<u8>> {
        let json = json::to_bytes(value)?;
        self.compress(&json).map_err(|error| StoreError::Database(error.to_string()))
    }

    fn compress(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        self.0.set_compression_level(LEVEL)?;
        self.0.include_checksum(true)?;
        self.0.compress(bytes)
    }
}

/// Keeps zstd's working memory between values.
#[derive(Default)]
pub(crate) struct Decoder(DCtx<'static>);

impl Decoder {
    pub(crate) fn decode<T: DeserializeOwned>(&mut self, frame: &[u8]) -> io::Result<T> {
        // The frame's own size field may be damaged, so nothing is allocated on its word.
        let mut json = Vec::new();
        let mut reader = zstd::Decoder::with_context(frame, &mut self.0);
        io::Read::read_to_end(&mut reader, &mut json)?;
        Ok(json::read(&json)?)
    }
}
