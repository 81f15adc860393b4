//! Standard input and output for tokio, which has none on WASI.

use std::{
    io::{self, Write},
    pin::Pin,
    sync::{LazyLock, Mutex},
    task::{Context, Poll, Waker},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use wasip2::{cli::stdin::get_stdin, io::streams::InputStream};

static INPUT: LazyLock<InputStream> = LazyLock::new(get_stdin);
static READER: Mutex<Option<Waker>> = Mutex::new(None);

/// For when the runtime has nothing else to do.
pub fn wait_for_input() {
    if let Some(reader) = READER.lock().unwrap().take() {
        INPUT.subscribe().block();
        reader.wake();
    }
}

pub struct Stdin;

impl AsyncRead for Stdin {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        match INPUT.read(buffer.remaining() as u64) {
            Ok(bytes) if bytes.is_empty() => {
                *READER.lock().unwrap() = Some(cx.waker().clone());
                return Poll::Pending;
            }
            Ok(bytes) => buffer.put_slice(&bytes),
            Err(_) => {}
        }
        Poll::Ready(Ok(()))
    }
}

pub struct Stdout;

impl AsyncWrite for Stdout {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(io::stdout().write(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(io::stdout().flush())
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
