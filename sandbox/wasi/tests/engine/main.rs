//! Real guests in the real engine. Their sources are in `guest-plugins/servers`.

mod demo;
mod support;
