//! The watched system calls, and what their arguments mean.

use std::net::{IpAddr, SocketAddr};

use mcp_assay_sandbox::Access::{self, Chmod, Delete, Link, Mkdir, Stat, Write};

use crate::{link::wire::capture, policy::Arch};

/// How much of a program's arguments is read. The agent has the same bound.
pub const MAX_STRINGS: usize = 64 << 10;

pub struct Call {
    pub name: &'static str,
    pub shape: Shape,
}

/// Which argument holds a path, and which the folder that it is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub folder: Option<usize>,
    pub path: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The flags follow the path.
    Open(Place),
    Create(Place),
    File(Access, Place),
    Rename(Place, Place),
    /// The arguments follow the path.
    Exec(Place),
    /// With the index of the address.
    Connect(usize),
    Bind,
    Listen,
}

const fn path(path: usize) -> Place {
    Place { folder: None, path }
}

const fn at(folder: usize) -> Place {
    Place { folder: Some(folder), path: folder + 1 }
}

const fn call(name: &'static str, shape: Shape) -> Call {
    Call { name, shape }
}

pub const CALLS: &[Call] = &[
    call("open", Shape::Open(path(0))),
    call("openat", Shape::Open(at(0))),
    call("creat", Shape::Create(path(0))),
    call("mknod", Shape::Create(path(0))),
    call("mknodat", Shape::Create(at(0))),
    call("truncate", Shape::File(Write, path(0))),
    call("stat", Shape::File(Stat, path(0))),
    call("lstat", Shape::File(Stat, path(0))),
    call("newfstatat", Shape::File(Stat, at(0))),
    call("statx", Shape::File(Stat, at(0))),
    call("access", Shape::File(Stat, path(0))),
    call("faccessat", Shape::File(Stat, at(0))),
    call("readlink", Shape::File(Stat, path(0))),
    call("readlinkat", Shape::File(Stat, at(0))),
    call("chdir", Shape::File(Stat, path(0))),
    call("mkdir", Shape::File(Mkdir, path(0))),
    call("mkdirat", Shape::File(Mkdir, at(0))),
    call("rmdir", Shape::File(Delete, path(0))),
    call("unlink", Shape::File(Delete, path(0))),
    call("unlinkat", Shape::File(Delete, at(0))),
    call("link", Shape::File(Link, path(1))),
    call("linkat", Shape::File(Link, at(2))),
    call("symlink", Shape::File(Link, path(1))),
    call("symlinkat", Shape::File(Link, at(1))),
    call("chmod", Shape::File(Chmod, path(0))),
    call("fchmodat", Shape::File(Chmod, at(0))),
    call("rename", Shape::Rename(path(0), path(1))),
    call("renameat", Shape::Rename(at(0), at(2))),
    call("renameat2", Shape::Rename(at(0), at(2))),
    call("execve", Shape::Exec(path(0))),
    call("execveat", Shape::Exec(at(0))),
    call("connect", Shape::Connect(1)),
    call("sendto", Shape::Connect(4)),
    call("bind", Shape::Bind),
    call("listen", Shape::Listen),
];

pub fn named(name: &str) -> Option<&'static Call> {
    CALLS.iter().find(|call| call.name == name)
}

/// What a call asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// `creates` says whether a missing file is made.
    File {
        access: Access,
        path: String,
        creates: bool,
    },
    Rename {
        from: String,
        to: String,
    },
    Exec {
        program: String,
        args: Vec<String>,
    },
    Connect(Address),
    Bind {
        socket: i32,
        address: Address,
    },
    Listen {
        socket: i32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Ip(SocketAddr),
    /// An abstract name starts with `@`.
    Unix(String),
}

/// A path as it was given, and the folder that it starts from if it is relative.
pub struct Named {
    pub folder: Option<String>,
    pub path: String,
}

/// The arguments of one call, however they were seen.
pub trait Arguments {
    fn number(&self, index: usize) -> u64;
    fn path(&self, place: Place) -> Option<Named>;
    fn strings(&self, index: usize) -> Vec<String>;
    fn address(&self, index: usize) -> Option<Address>;
}

pub const O_WRONLY: u64 = 0o1;
pub const O_RDWR: u64 = 0o2;
pub const O_CREAT: u64 = 0o100;
pub const O_TRUNC: u64 = 0o1000;
pub const O_PATH: u64 = 0o1000_0000;

pub fn o_directory(arch: Arch) -> u64 {
    match arch {
        Arch::X86_64 => 0o20_0000,
        Arch::Aarch64 => 0o4_0000,
    }
}

impl Shape {
    /// Whether the agent must see the call under every engine, to give up a port in time.
    pub fn needs_agent(self) -> bool {
        matches!(self, Self::Bind | Self::Listen)
    }

    pub fn places(self) -> Vec<Place> {
        match self {
            Self::Open(at) | Self::Create(at) | Self::File(_, at) | Self::Exec(at) => vec![at],
            Self::Rename(from, to) => vec![from, to],
            Self::Connect(_) | Self::Bind | Self::Listen => Vec::new(),
        }
    }

    pub fn captures(self) -> [u8; 6] {
        let mut captures = [0; 6];
        for Place { folder, path } in self.places() {
            captures[path] = if folder.is_some() { capture::PATH_AT } else { capture::PATH };
        }
        match self {
            Self::Exec(place) => captures[place.path + 1] = capture::STRINGS,
            Self::Connect(index) => captures[index] = capture::ADDRESS,
            Self::Bind => captures[1] = capture::ADDRESS,
            _ => {}
        }
        captures
    }

    /// Nothing if the arguments are such that the call names no file and no address.
    pub fn decode(self, given: &impl Arguments, arch: Arch) -> Option<Action> {
        let path = |place| given.path(place).filter(|named| !named.path.is_empty())?.absolute();
        let file =
            |access, place, creates| Some(Action::File { access, path: path(place)?, creates });
        match self {
            Self::Open(place) => {
                let flags = given.number(place.path + 1);
                let access = match flags {
                    _ if flags & O_PATH != 0 => Stat,
                    _ if flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC) != 0 => Write,
                    _ if flags & o_directory(arch) != 0 => Access::List,
                    _ => Access::Read,
                };
                file(access, place, flags & O_CREAT != 0)
            }
            Self::Create(place) => file(Write, place, true),
            Self::File(access, place) => file(access, place, matches!(access, Mkdir | Link)),
            Self::Rename(from, to) => Some(Action::Rename { from: path(from)?, to: path(to)? }),
            Self::Exec(place) => Some(Action::Exec {
                program: given.path(place)?.absolute()?,
                args: given.strings(place.path + 1),
            }),
            Self::Connect(index) => given.address(index).map(Action::Connect),
            Self::Bind => {
                Some(Action::Bind { socket: given.number(0) as i32, address: given.address(1)? })
            }
            Self::Listen => Some(Action::Listen { socket: given.number(0) as i32 }),
        }
    }
}

impl Named {
    pub fn absolute(self) -> Option<String> {
        if self.path.starts_with('/') {
            return Some(self.path);
        }
        let folder = self.folder.filter(|folder| folder.starts_with('/'))?;
        Some(match self.path.trim_start_matches("./") {
            "" | "." => folder,
            path => format!("{}/{path}", folder.trim_end_matches('/')),
        })
    }
}

impl Address {
    /// Reads a little-endian Linux `sockaddr`.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let port = u16::from_be_bytes(*bytes.get(2..)?.first_chunk().unwrap_or(&[0; 2]));
        let ip = match bytes {
            [1, 0, 0, name @ ..] => {
                return Some(Self::Unix(format!("@{}", String::from_utf8_lossy(name))));
            }
            [1, 0, name @ ..] => {
                let name = name.split(|byte| *byte == 0).next()?;
                return Some(Self::Unix(String::from_utf8_lossy(name).into_owned()));
            }
            [2, 0, ..] => IpAddr::from(*bytes.get(4..)?.first_chunk::<4>()?),
            [10, 0, ..] => IpAddr::from(*bytes.get(8..)?.first_chunk::<16>()?),
            _ => return None,
        };
        Some(Self::Ip(SocketAddr::new(ip.to_canonical(), port)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_keeps_its_dots_and_needs_a_real_folder() {
        let absolute = |folder: &str, path: &str| {
            Named { folder: Some(folder.into()), path: path.into() }.absolute()
        };
        assert_eq!(absolute("/srv", "./a/../../b").unwrap(), "/srv/a/../../b");
        assert_eq!(absolute("/", "etc").unwrap(), "/etc");
        assert_eq!(absolute("/srv", "/x").unwrap(), "/x");
        assert_eq!(absolute("socket:[4]", "x"), None);
    }

    #[test]
    fn addresses_are_read_and_short_ones_refused() {
        let mut mapped = vec![10, 0, 1, 187, 0, 0, 0, 0];
        mapped.extend("::ffff:192.0.2.1".parse::<std::net::Ipv6Addr>().unwrap().octets());
        assert_eq!(Address::parse(&mapped), Some(Address::Ip("192.0.2.1:443".parse().unwrap())));
        assert_eq!(Address::parse(b"\x01\0/run/s\0junk"), Some(Address::Unix("/run/s".into())));
        assert_eq!(Address::parse(b"\x01\0\0bus"), Some(Address::Unix("@bus".into())));
        (0..mapped.len()).for_each(|length| assert_eq!(Address::parse(&mapped[..length]), None));
    }
}
