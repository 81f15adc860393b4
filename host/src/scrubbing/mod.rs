//! Keeps the secrets of a command or a configuration out of what is shown and of what a server
//! gets.

pub mod expand;
pub mod secrets;
pub mod words;
