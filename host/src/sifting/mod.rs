//! Keeps the secrets of a command or a configuration out of what is shown and of what a server
//! gets. The command line shares this; it is no part of the library's API.

pub mod expand;
pub mod secrets;
pub mod words;
