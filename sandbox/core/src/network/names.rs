//! Name resolution. Each name gets its own address, so a connection tells which it meant.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, ResourceRecord, TYPE, rdata::RData};

use super::Network;
use crate::{Persona, lock};

/// Documentation ranges (RFC 5737), which a guard against loopback and private addresses lets pass.
/// An engine may deliver a connection to one with 127 as the first byte.
const OUTSIDE: [[u8; 3]; 2] = [[198, 51, 100], [203, 0, 113]];
const HOSTS_EACH: usize = 254;
/// Where names go once those are used up.
const OVERFLOW: u32 = Ipv4Addr::new(127, 77, 0, 1).to_bits();
/// In the documentation range of RFC 9637, which older guards take for global. An engine may deliver
/// a connection to one with zero as the first group, which makes it a loopback address.
const OUTSIDE_V6: [u16; 7] = [0x3fff, 0, 0, 0, 0, 0xffff, 0x7f06];
const MAX_NAMES: usize = 4096;
const MAX_NAME_LENGTH: usize = 253;
const TTL_SECONDS: u32 = 60;

#[derive(Default)]
pub(super) struct Names {
    known: Vec<String>,
    /// Whether outside names have an IPv6 address, and no other.
    pub uses_ipv6: bool,
}

impl Names {
    pub fn address_of(&mut self, name: &str) -> Option<IpAddr> {
        let index = self.known.iter().position(|known| known == name).or_else(|| {
            let fits = self.known.len() < MAX_NAMES && (1..=MAX_NAME_LENGTH).contains(&name.len());
            fits.then(|| {
                self.known.push(name.into());
                self.known.len() - 1
            })
        })?;
        Some(if self.uses_ipv6 { ipv6_at(index as u16) } else { address_at(index).into() })
    }

    pub fn name_of(&self, address: IpAddr) -> Option<String> {
        let address = as_dialled(address);
        let has_it = |at: &usize| address == address_at(*at) || address == ipv6_at(*at as u16);
        (0..self.known.len()).find(has_it).map(|index| self.known[index].clone())
    }
}

fn ipv6_at(index: u16) -> IpAddr {
    let [a, b, c, d, e, f, g] = OUTSIDE_V6;
    Ipv6Addr::new(a, b, c, d, e, f, g, index).into()
}

/// They count down, since examples in programs and documents use the low numbers.
fn address_at(index: usize) -> Ipv4Addr {
    match OUTSIDE.get(index / HOSTS_EACH) {
        Some(&[a, b, c]) => Ipv4Addr::new(a, b, c, (HOSTS_EACH - index % HOSTS_EACH) as u8),
        None => Ipv4Addr::from_bits(OVERFLOW + index as u32),
    }
}

/// The address that the program meant, for the one at which its connection arrived.
pub(super) fn as_dialled(address: IpAddr) -> IpAddr {
    let address = address.to_canonical();
    let IpAddr::V4(four) = address else { return address };
    let [first, b, c, d] = four.octets();
    if u16::from_be_bytes([first, b]) == OUTSIDE_V6[6] {
        return ipv6_at(u16::from_be_bytes([c, d]));
    }
    let network = OUTSIDE.iter().find(|network| first == 127 && network[1..] == [b, c]);
    network.map_or(address, |network| [network[0], b, c, d].into())
}

pub(super) fn is_outside(address: IpAddr) -> bool {
    matches!(as_dialled(address), IpAddr::V4(four) if OUTSIDE.iter().any(|it| four.octets().starts_with(it)))
}

pub(super) fn canonical(name: &str) -> String {
    name.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
}

/// Whether a name or address means the program's own machine.
pub(super) fn is_local(host: &str, persona: Persona) -> bool {
    match host.parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        Err(_) => {
            host == "localhost"
                || host.ends_with(".localhost")
                || host == persona.listener()
                || host == persona.hostname()
        }
    }
}

impl Network {
    pub(super) fn is_local(&self, host: &str) -> bool {
        is_local(host, self.persona)
    }

    /// Gives outside names an IPv6 address alone from now on, or an IPv4 one again.
    pub fn resolve_to_ipv6(&self, uses_ipv6: bool) {
        lock(&self.names).uses_ipv6 = uses_ipv6;
    }

    /// The reply to a DNS query; `None` for anything else.
    pub fn answer_dns(&self, query: &[u8]) -> Option<Vec<u8>> {
        let query = Packet::parse(query).ok().filter(|p| !p.has_flags(PacketFlag::RESPONSE))?;
        let question = query.questions.first()?;
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        reply.questions.push(question.clone());

        // Queries for both kinds of address come together, and one of them is logged.
        let name = question.qname.to_string();
        let is_ipv6 = lock(&self.names).uses_ipv6 && !self.is_local(&canonical(&name));
        let [given, other] = if is_ipv6 { [TYPE::AAAA, TYPE::A] } else { [TYPE::A, TYPE::AAAA] };
        if question.qtype != QTYPE::TYPE(other)
            && !name.ends_with(".arpa")
            && let Some(address) = self.lookup(&name).filter(|it| it.is_ipv6() == is_ipv6)
            && question.qtype == QTYPE::TYPE(given)
        {
            let data = match address {
                IpAddr::V4(address) => RData::A(address.into()),
                IpAddr::V6(address) => RData::AAAA(address.into()),
            };
            let record = ResourceRecord::new(question.qname.clone(), CLASS::IN, TTL_SECONDS, data);
            reply.answers.push(record);
        }
        reply.build_bytes_vec_compressed().ok()
    }
}
