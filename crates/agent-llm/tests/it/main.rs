//! The client against scripted servers, over real HTTP.

#![allow(clippy::unwrap_used, reason = "helpers of tests may panic too")]

mod errors;
mod history;
mod limits;
mod network;
mod prices;
mod replies;
mod requests;
mod routing;
mod schemas;
mod script;
mod server;
