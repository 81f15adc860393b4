//! Joins the native streams of WASI 0.3 to those of 0.2. Each read and write is a checkpoint of
//! the meter.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures::{
    FutureExt, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use tokio::sync::oneshot;
use wasmtime::{
    AsContextMut, StoreContextMut,
    component::{
        Destination, FutureReader, Lift, Lower, Source, StreamConsumer, StreamProducer,
        StreamReader, StreamResult,
    },
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream};

use crate::{guest::Guest, meter, pipe::CHUNK_BYTES};

/// Tells the guest how a stream ended.
pub type Ending<E> = FutureReader<Result<(), E>>;

/// The error code of an interface.
pub trait Code: Lower + Lift + Send + Sync + Unpin + 'static {}

impl<E: Lower + Lift + Send + Sync + Unpin + 'static> Code for E {}

/// The ending is the code that is sent, or a success once the sender is dropped.
fn ending<E: Code>(store: impl AsContextMut) -> wasmtime::Result<(oneshot::Sender<E>, Ending<E>)> {
    let (sender, receiver) = oneshot::channel();
    let ended = async { wasmtime::error::Ok(receiver.await.map_or(Ok(()), Err)) };
    Ok((sender, FutureReader::new(store, ended)?))
}

/// A stream that ends at once, with `code`.
pub fn failed<E: Code>(
    mut store: StoreContextMut<Guest>,
    code: E,
) -> wasmtime::Result<(StreamReader<u8>, Ending<E>)> {
    let (sender, ending) = ending(&mut store)?;
    let _ = sender.send(code);
    Ok((StreamReader::new(store, std::iter::empty())?, ending))
}

pub fn reading<E: Code>(
    mut store: StoreContextMut<Guest>,
    input: DynInputStream,
) -> wasmtime::Result<(StreamReader<u8>, Ending<E>)> {
    let chunks = stream::unfold(input, |mut input| async {
        Some((input.blocking_read(CHUNK_BYTES).await.ok()?, input))
    });
    let chunks = chunks.filter(|chunk| std::future::ready(!chunk.is_empty())).boxed();
    let (_open, ending) = ending(&mut store)?;
    Ok((StreamReader::new(store, Reading { chunks, _open })?, ending))
}

/// Sends `data` to `output`. A write that fails ends the stream with `broken`.
pub fn writing<E: Code>(
    mut store: StoreContextMut<Guest>,
    mut data: StreamReader<u8>,
    output: Result<DynOutputStream, E>,
    broken: E,
) -> wasmtime::Result<Ending<E>> {
    let (sender, ending) = ending(&mut store)?;
    match output {
        Ok(output) => {
            let failure = Some((sender, broken));
            data.pipe(store, Writing { idle: Some(output), busy: None, failure })?;
        }
        Err(code) => {
            data.close(store)?;
            let _ = sender.send(code);
        }
    }
    Ok(ending)
}

struct Reading<E> {
    chunks: BoxStream<'static, Bytes>,
    _open: oneshot::Sender<E>,
}

impl<E: Code> StreamProducer<Guest> for Reading<E> {
    type Item = u8;
    type Buffer = Bytes;

    fn poll_produce<'a>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        store: StoreContextMut<'a, Guest>,
        mut destination: Destination<'a, u8, Bytes>,
        finish: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let result = match self.chunks.poll_next_unpin(cx) {
            Poll::Ready(Some(chunk)) => {
                destination.set_buffer(chunk);
                StreamResult::Completed
            }
            Poll::Ready(None) => StreamResult::Dropped,
            Poll::Pending if finish => StreamResult::Cancelled,
            Poll::Pending => return Poll::Pending,
        };
        Poll::Ready(meter::checkpoint(store).map(|()| result))
    }
}

struct Writing<E> {
    idle: Option<DynOutputStream>,
    /// A write under way, which gives the output back unless it fails.
    busy: Option<BoxFuture<'static, Option<DynOutputStream>>>,
    failure: Option<(oneshot::Sender<E>, E)>,
}

impl<E: Code> StreamConsumer<Guest> for Writing<E> {
    type Item = u8;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut store: StoreContextMut<Guest>,
        source: Source<u8>,
        _finish: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        if let Some(mut output) = self.idle.take() {
            meter::checkpoint(store.as_context_mut())?;
            let mut source = source.as_direct(store);
            let offered = source.remaining();
            let bytes = Bytes::copy_from_slice(&offered[..offered.len().min(CHUNK_BYTES)]);
            source.mark_read(bytes.len());
            let write =
                async { output.blocking_write_and_flush(bytes).await.ok().map(|()| output) };
            self.busy = Some(write.boxed());
        }
        if let Some(write) = &mut self.busy {
            (self.idle, self.busy) = (ready!(write.poll_unpin(cx)), None);
        }
        if self.idle.is_some() {
            return Poll::Ready(Ok(StreamResult::Completed));
        }
        if let Some((sender, code)) = self.failure.take() {
            let _ = sender.send(code);
        }
        Poll::Ready(Ok(StreamResult::Dropped))
    }
}
