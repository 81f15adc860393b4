//! The functions of `wasi:filesystem/types`. Those with a path are resolved and logged, those that
//! write are charged, and wasmtime's implementation does the work.

use mcp_assay_sandbox::Access;
use wasmtime::component::Resource;
use wasmtime_wasi::{
    filesystem::{Descriptor, WasiFilesystemView},
    p2::{
        DynInputStream, DynOutputStream, FsError, FsResult,
        bindings::filesystem::types::{
            self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
            DirectoryEntryStream, ErrorCode, HostDescriptor, HostDirectoryEntryStream,
            MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
        },
    },
};

use super::{
    Target,
    disk::{Charged, ENTRY_BYTES},
};
use crate::guest::Guest;

type Fd = Resource<Descriptor>;

/// For a path whose links have been followed already.
fn no_follow() -> PathFlags {
    PathFlags::empty()
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

/// Runs one of wasmtime's `*_at` functions on a target.
macro_rules! at {
    ($guest:ident, $target:expr, |$fd:ident, $path:ident| $function:ident $arguments:tt) => {
        match $guest.lend($target) {
            Ok(($fd, $path)) => $guest.filesystem().$function $arguments.await,
            Err(error) => Err(error),
        }
    };
}

impl Guest {
    /// Like `locate`, for a path at which something is to be made.
    async fn locate_new(&mut self, base: &Fd, path: &str) -> Target {
        let mut target = self.locate(base, path, false).await;
        target.place = target.place.and_then(|place| self.charge(ENTRY_BYTES).map(|()| place));
        target
    }

    async fn open(
        &mut self,
        target: &Target,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let place = target.place()?;
        if place.is_special() {
            return Err(ErrorCode::Access.into());
        }
        if how.contains(OpenFlags::CREATE) {
            self.charge(ENTRY_BYTES)?;
        }
        let opened = at!(self, target, |fd, path| open_at(fd, no_follow(), path, how, flags))?;
        let file = match self.table.get(&opened)? {
            Descriptor::File(file) => &file.file,
            Descriptor::Dir(dir) => &dir.dir,
        };
        if !self.run.disk.admit(file) {
            self.table.delete(opened)?;
            return Err(ErrorCode::Quota.into());
        }
        self.files.paths.insert(opened.rep(), place.path.clone());
        Ok(opened)
    }

    fn charged(
        &mut self,
        stream: Resource<DynOutputStream>,
    ) -> FsResult<Resource<DynOutputStream>> {
        let file = self.table.delete(stream)?;
        let stream: DynOutputStream = Box::new(Charged { run: self.run.clone(), file });
        Ok(self.table.push(stream)?)
    }
}

impl HostDescriptor for Guest {
    async fn open_at(
        &mut self,
        fd: Fd,
        path_flags: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let follow = follows(path_flags) && !how.contains(OpenFlags::EXCLUSIVE);
        let target = self.locate(&fd, &path, follow).await;
        let result = self.open(&target, how, flags).await;
        let opened = result.as_ref().ok().and_then(|opened| self.table.get(opened).ok());
        let access =
            if how.contains(OpenFlags::DIRECTORY) || matches!(opened, Some(Descriptor::Dir(_))) {
                Access::List
            } else if how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
                || flags.contains(DescriptorFlags::WRITE)
            {
                Access::Write
            } else {
                Access::Read
            };
        self.log(access, &target, &result);
        result
    }

    async fn stat_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        let target = self.locate(&fd, &path, follows(flags)).await;
        let result = at!(self, &target, |fd, path| stat_at(fd, no_follow(), path));
        self.log(Access::Stat, &target, &result);
        result
    }

    /// Not logged: C libraries call it for each entry that they list or stat.
    async fn metadata_hash_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let target = self.locate(&fd, &path, follows(flags)).await;
        at!(self, &target, |fd, path| metadata_hash_at(fd, no_follow(), path))
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let target = self.locate(&fd, &path, false).await;
        let result = target.place().and_then(|place| place.link_target()).map_err(Into::into);
        self.log(Access::Stat, &target, &result);
        result
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let target = self.locate(&fd, &path, follows(flags)).await;
        let result =
            at!(self, &target, |fd, path| set_times_at(fd, no_follow(), path, accessed, modified));
        self.log(Access::Chmod, &target, &result);
        result
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let target = self.locate_new(&fd, &path).await;
        let result = at!(self, &target, |fd, path| create_directory_at(fd, path));
        self.log(Access::Mkdir, &target, &result);
        result
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let target = self.locate(&fd, &path, false).await;
        let result = at!(self, &target, |fd, path| remove_directory_at(fd, path));
        self.log(Access::Delete, &target, &result);
        result
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let target = self.locate(&fd, &path, false).await;
        let result = at!(self, &target, |fd, path| unlink_file_at(fd, path));
        self.log(Access::Delete, &target, &result);
        result
    }

    async fn symlink_at(&mut self, fd: Fd, content: String, path: String) -> FsResult<()> {
        let target = self.locate_new(&fd, &path).await;
        let result = target.place().and_then(|place| place.link_to(&content)).map_err(Into::into);
        self.log(Access::Link, &target, &result);
        result
    }

    async fn link_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        new_fd: Fd,
        new_path: String,
    ) -> FsResult<()> {
        let old = self.locate(&fd, &path, follows(flags)).await;
        let new = self.locate_new(&new_fd, &new_path).await;
        let result = match self.lend(&new) {
            Ok((to, name)) => at!(self, &old, |fd, path| link_at(fd, no_follow(), path, to, name)),
            Err(error) => Err(error),
        };
        self.log(Access::Stat, &old, &result);
        self.log(Access::Link, &new, &result);
        result
    }

    async fn rename_at(
        &mut self,
        fd: Fd,
        path: String,
        new_fd: Fd,
        new_path: String,
    ) -> FsResult<()> {
        let old = self.locate(&fd, &path, false).await;
        let new = self.locate(&new_fd, &new_path, false).await;
        let result = match self.lend(&new) {
            Ok((to, name)) => at!(self, &old, |fd, path| rename_at(fd, path, to, name)),
            Err(error) => Err(error),
        };
        self.log(Access::Rename, &old, &result);
        self.log(Access::Rename, &new, &result);
        result
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        self.log_listing(&fd);
        self.filesystem().read_directory(fd).await
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.charge(bytes.len() as u64)?;
        self.filesystem().write(fd, bytes, offset).await
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        let before = self.filesystem().stat(Resource::new_borrow(fd.rep())).await?.size;
        if size > before {
            self.charge(size - before)?;
        }
        self.filesystem().set_size(fd, size).await
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        let stream = self.filesystem().write_via_stream(fd, offset)?;
        self.charged(stream)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let stream = self.filesystem().append_via_stream(fd)?;
        self.charged(stream)
    }

    /// The world is thrown away, so waiting for the disk would gain nothing.
    async fn sync(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    async fn sync_data(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    async fn advise(&mut self, _: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    /// The preopened root is read-only to wasmtime, but the guest can change what is in it.
    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        if !self.files.paths.contains_key(&fd.rep()) {
            return Ok(DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY);
        }
        self.filesystem().get_flags(fd).await
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        self.filesystem().get_type(fd).await
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        self.filesystem().stat(fd).await
    }

    async fn set_times(
        &mut self,
        fd: Fd,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        self.filesystem().set_times(fd, accessed, modified).await
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        self.filesystem().read(fd, length, offset).await
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        self.filesystem().read_via_stream(fd, offset)
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        self.filesystem().is_same_object(a, b).await
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        self.filesystem().metadata_hash(fd).await
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.files.paths.remove(&fd.rep());
        HostDescriptor::drop(&mut self.filesystem(), fd)
    }
}

impl HostDirectoryEntryStream for Guest {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        self.filesystem().read_directory_entry(stream).await
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        HostDirectoryEntryStream::drop(&mut self.filesystem(), stream)
    }
}

impl types::Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        let error = self.table.get(&error)?.downcast_ref::<std::io::Error>();
        Ok(error.map(|error| match error.kind() {
            std::io::ErrorKind::StorageFull => ErrorCode::InsufficientSpace,
            _ => error.into(),
        }))
    }
}
