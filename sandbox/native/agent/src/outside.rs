//! Leads connections to the addresses of outside hosts onto the loopback network.
//!
//! Giving the sandbox those addresses would take privileges that it does not have. So for the
//! length of a `connect`, such an address is a loopback one: 127 is the first byte of an IPv4
//! address, and an IPv6 one loses its first group.

use crate::{
    memory::{Memory, poke},
    ports,
};

const LOOPBACK: u8 = 127;
/// The world's names resolve to these; see `names.rs` in the sandbox's core.
const IPV4_NETWORKS: [[u8; 3]; 2] = [[198, 51, 100], [203, 0, 113]];
const IPV6_GROUP: [u8; 2] = [0x3f, 0xff];
const IPV6_ARRIVAL: [u8; 2] = [LOOPBACK, 6];

/// Call it on the way into the call, and again on the way out with `back`.
pub fn redirect(thread: i32, address: usize, back: bool) {
    let (mut memory, mut head, mut ipv6) = (Memory::of(thread), [0; 8], [0; 16]);
    if !memory.read(address, &mut head) {
        return;
    }
    if head[0] == ports::INET {
        swap_ipv4(thread, address, head, back);
    } else if head[0] == ports::INET6
        && memory.read(address.wrapping_add(8), &mut ipv6)
        && let [a, b, 0, 0, 0, 0, 0, 0, last @ ..] = ipv6
        && last[..4] == [0, 0, 255, 255]
    {
        let (from, to) = if back { ([0, 0], IPV6_GROUP) } else { (IPV6_GROUP, [0, 0]) };
        if [a, b] == from && last[4..6] == IPV6_ARRIVAL {
            poke(thread, address.wrapping_add(8), [to[0], to[1], 0, 0, 0, 0, 0, 0]);
        } else if [a, b] == [0, 0] {
            swap_ipv4(thread, address.wrapping_add(16), last, back);
        }
    }
}

/// `word` ends in an IPv4 address.
fn swap_ipv4(thread: i32, at: usize, mut word: [u8; 8], back: bool) {
    for [first, second, third] in IPV4_NETWORKS {
        let (from, to) = if back { (LOOPBACK, first) } else { (first, LOOPBACK) };
        if word[4..7] == [from, second, third] {
            word[4] = to;
            poke(thread, at, word);
        }
    }
}
