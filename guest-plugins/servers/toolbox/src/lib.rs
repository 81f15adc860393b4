//! See `wit/world.wit`.

#![cfg(target_family = "wasm")]

use std::{
    io::{self, Read, Write},
    net::{TcpListener, TcpStream, UdpSocket},
};

use bindings::{
    Guest,
    example::toolbox::absent,
    exports::example::toolbox::shapes::{self, Shape},
};

#[allow(unsafe_code, reason = "generated")]
mod bindings {
    use super::Toolbox;

    wit_bindgen::generate!();
    export!(Toolbox);
}

struct Toolbox;

fn attempt<T>(work: impl FnOnce() -> io::Result<T>) -> Result<T, String> {
    work().map_err(|error| format!("{:?}", error.kind()))
}

impl Guest for Toolbox {
    fn version() -> u32 {
        1
    }

    fn as_bytes(text: String) -> Vec<u8> {
        text.into()
    }

    fn exchange(address: String, text: String) -> Result<String, String> {
        attempt(|| {
            let mut stream = TcpStream::connect(address)?;
            stream.write_all(text.as_bytes())?;
            let mut answer = String::new();
            stream.read_to_string(&mut answer)?;
            Ok(answer)
        })
    }

    fn datagram(address: String, content: Vec<u8>, wait: bool) -> Result<u32, String> {
        attempt(|| {
            let socket = UdpSocket::bind("0.0.0.0:0")?;
            socket.send_to(&content, address)?;
            Ok(if wait { socket.recv_from(&mut [0; 512])?.0 as u32 } else { 0 })
        })
    }

    fn greet_once(port: u16) -> Result<(), String> {
        attempt(|| TcpListener::bind(("127.0.0.1", port))?.accept()?.0.write_all(b"hello"))
    }

    fn call_absent() {
        absent::open();
    }

    fn trap() {
        std::process::abort();
    }
}

impl shapes::Guest for Toolbox {
    type Pen = Self;

    fn mirror(shape: Shape) -> Shape {
        shape
    }

    fn version() -> u32 {
        2
    }
}

impl shapes::GuestPen for Toolbox {
    fn new() -> Self {
        Self
    }
}
