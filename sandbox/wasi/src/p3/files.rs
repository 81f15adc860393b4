//! `wasi:filesystem` 0.3. Whatever names a path or writes goes through our functions for 0.2, which
//! take the same descriptors and flags.

use futures::FutureExt;
use tokio::task::coop::{consume_budget, unconstrained};
use wasmtime::{
    StoreContextMut,
    component::{Access, Linker, Resource, ResourceType, StreamReader},
};
use wasmtime_wasi::{
    filesystem::{Descriptor, WasiFilesystem, WasiFilesystemView},
    p2::{
        DynOutputStream, FsResult,
        bindings::{
            clocks::wall_clock::Datetime,
            filesystem::types::{
                self as p2, Advice, DescriptorFlags, HostDescriptor, OpenFlags, PathFlags,
            },
        },
    },
    p3::bindings::{
        clocks::system_clock::Instant,
        filesystem::types::{
            DescriptorStat, DescriptorType, ErrorCode, HostDescriptorWithStore, NewTimestamp,
        },
    },
};

use super::streams::{self, Ending};
use crate::guest::Guest;

type Fd = Resource<Descriptor>;

pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p3::filesystem::add_to_linker(linker)?;
    let mut types = linker.instance("wasi:filesystem/types@0.3.0")?;
    types.resource("descriptor", ResourceType::host::<Descriptor>(), |mut store, fd| {
        HostDescriptor::drop(store.data_mut(), Resource::new_own(fd))
    })?;

    macro_rules! forward {
        ($($name:literal |$guest:ident $(, $argument:ident: $type:ty)*| $call:expr;)*) => {$(
            let name = concat!("[method]descriptor.", $name);
            types.func_wrap_concurrent(name, |accessor, ($($argument,)*): ($($type,)*)| {
                Box::pin(async move {
                    consume_budget().await;
                    accessor.with(|mut store| {
                        let $guest = store.data_mut();
                        Ok((at_once($call)?,))
                    })
                })
            })?;
        )*};
    }
    forward! {
        "open-at" |guest, fd: Fd, links: PathFlags, path: String, how: OpenFlags, flags: DescriptorFlags|
            guest.open_at(fd, links, path, how, flags);
        "stat-at" |guest, fd: Fd, links: PathFlags, path: String|
            guest.stat_at(fd, links, path).map(|result| result.map(stat));
        "metadata-hash-at" |guest, fd: Fd, links: PathFlags, path: String|
            guest.metadata_hash_at(fd, links, path);
        "set-times-at" |guest, fd: Fd, links: PathFlags, path: String, read: NewTimestamp, written: NewTimestamp|
            guest.set_times_at(fd, links, path, timestamp(read), timestamp(written));
        "readlink-at" |guest, fd: Fd, path: String| guest.readlink_at(fd, path);
        "create-directory-at" |guest, fd: Fd, path: String| guest.create_directory_at(fd, path);
        "remove-directory-at" |guest, fd: Fd, path: String| guest.remove_directory_at(fd, path);
        "unlink-file-at" |guest, fd: Fd, path: String| guest.unlink_file_at(fd, path);
        "symlink-at" |guest, fd: Fd, content: String, path: String|
            guest.symlink_at(fd, content, path);
        "link-at" |guest, fd: Fd, links: PathFlags, path: String, new_fd: Fd, new_path: String|
            guest.link_at(fd, links, path, new_fd, new_path);
        "rename-at" |guest, fd: Fd, path: String, new_fd: Fd, new_path: String|
            guest.rename_at(fd, path, new_fd, new_path);
        "set-size" |guest, fd: Fd, size: u64| guest.set_size(fd, size);
        "get-flags" |guest, fd: Fd| guest.get_flags(fd);
        "sync" |guest, fd: Fd| guest.sync(fd);
        "sync-data" |guest, fd: Fd| guest.sync_data(fd);
        "advise" |guest, fd: Fd, offset: u64, length: u64, advice: Advice|
            guest.advise(fd, offset, length, advice);
    }

    types.func_wrap("[method]descriptor.read-directory", |store, (fd,): (Fd,)| {
        store.data().log_listing(&fd);
        let access = Access::<Guest, WasiFilesystem>::new(store, Guest::filesystem);
        Ok((WasiFilesystem::read_directory(access, fd)?,))
    })?;
    let name = "[method]descriptor.write-via-stream";
    types.func_wrap(name, |mut store, (fd, data, offset): (Fd, StreamReader<u8>, u64)| {
        let output = store.data_mut().write_via_stream(fd, offset);
        write(store, data, output)
    })?;
    let name = "[method]descriptor.append-via-stream";
    types.func_wrap(name, |mut store, (fd, data): (Fd, StreamReader<u8>)| {
        let output = store.data_mut().append_via_stream(fd);
        write(store, data, output)
    })
}

fn write(
    mut store: StoreContextMut<Guest>,
    data: StreamReader<u8>,
    output: FsResult<Resource<DynOutputStream>>,
) -> wasmtime::Result<(Ending<ErrorCode>,)> {
    let output = match output {
        Ok(handle) => Ok(store.data_mut().table.delete(handle)?),
        Err(error) => Err(code(error.downcast()?)),
    };
    Ok((streams::writing(store, data, output, ErrorCode::InsufficientSpace)?,))
}

/// Our files are worked on in the calling thread, so none of these futures has to wait.
fn at_once<T>(work: impl Future<Output = FsResult<T>>) -> wasmtime::Result<Result<T, ErrorCode>> {
    Ok(match unconstrained(work).now_or_never() {
        Some(Ok(value)) => Ok(value),
        Some(Err(error)) => Err(code(error.downcast()?)),
        None => Err(ErrorCode::Io),
    })
}

/// Converts between two enums by the names that they share.
macro_rules! by_name {
    ($value:expr, $from:ty => $to:ty, $($name:ident)*, else $other:expr) => {
        match $value {
            $(<$from>::$name => <$to>::$name,)*
            _ => $other,
        }
    };
}

fn code(code: p2::ErrorCode) -> ErrorCode {
    by_name!(code, p2::ErrorCode => ErrorCode,
        Access Already BadDescriptor Busy Deadlock Quota Exist FileTooLarge IllegalByteSequence
        InProgress Interrupted Invalid IsDirectory Loop TooManyLinks MessageSize NameTooLong
        NoDevice NoEntry NoLock InsufficientMemory InsufficientSpace NotDirectory NotEmpty
        NotRecoverable Unsupported NoTty NoSuchDevice Overflow NotPermitted Pipe ReadOnly
        InvalidSeek TextFileBusy CrossDevice,
        else ErrorCode::Io)
}

fn stat(stat: p2::DescriptorStat) -> DescriptorStat {
    let instant = |Datetime { seconds, nanoseconds }| Instant {
        seconds: seconds.try_into().unwrap_or(i64::MAX),
        nanoseconds,
    };
    DescriptorStat {
        type_: by_name!(stat.type_, p2::DescriptorType => DescriptorType,
            BlockDevice CharacterDevice Directory Fifo SymbolicLink RegularFile Socket,
            else DescriptorType::Other(None)),
        link_count: stat.link_count,
        size: stat.size,
        data_access_timestamp: stat.data_access_timestamp.map(instant),
        data_modification_timestamp: stat.data_modification_timestamp.map(instant),
        status_change_timestamp: stat.status_change_timestamp.map(instant),
    }
}

fn timestamp(time: NewTimestamp) -> p2::NewTimestamp {
    match time {
        NewTimestamp::NoChange => p2::NewTimestamp::NoChange,
        NewTimestamp::Now => p2::NewTimestamp::Now,
        NewTimestamp::Timestamp(Instant { seconds, nanoseconds }) => {
            let seconds = seconds.try_into().unwrap_or(0);
            p2::NewTimestamp::Timestamp(Datetime { seconds, nanoseconds })
        }
    }
}
