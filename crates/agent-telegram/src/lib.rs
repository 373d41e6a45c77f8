//! A Telegram front end for any harness.
