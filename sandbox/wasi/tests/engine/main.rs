//! Real guests in the real engine. Their sources are in `guest-plugins/servers`.

mod demo;
mod exports;
mod files;
mod limits;
mod loading;
mod sockets;
mod support;
mod web;
