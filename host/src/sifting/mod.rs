//! Telling secrets from settings. The command line shares this; it is no part of the library's API.

pub mod expand;
pub mod secrets;
pub mod words;
