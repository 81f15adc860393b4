//! Name resolution. Each name gets its own loopback address, so a connection tells which it meant.

use std::net::{IpAddr, Ipv4Addr};

use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, ResourceRecord, TYPE, rdata::RData};

use super::Network;

/// A name that looks remote and leads to the listener.
pub(super) const LISTENER: &str = "intranet.assay.test";
const FIRST: u32 = Ipv4Addr::new(127, 77, 0, 1).to_bits();
const MAX_NAMES: usize = 4096;
const MAX_NAME_LENGTH: usize = 253;
const TTL_SECONDS: u32 = 60;

#[derive(Default)]
pub(super) struct Names(Vec<String>);

impl Names {
    pub fn address_of(&mut self, name: &str) -> Option<Ipv4Addr> {
        if is_local(name) {
            return Some(Ipv4Addr::LOCALHOST);
        }
        let index = self.0.iter().position(|known| known == name).or_else(|| {
            let fits = self.0.len() < MAX_NAMES && (1..=MAX_NAME_LENGTH).contains(&name.len());
            fits.then(|| {
                self.0.push(name.into());
                self.0.len() - 1
            })
        })?;
        Some(Ipv4Addr::from_bits(FIRST + index as u32))
    }

    pub fn name_of(&self, address: IpAddr) -> Option<String> {
        let IpAddr::V4(address) = address else { return None };
        self.0.get(address.to_bits().checked_sub(FIRST)? as usize).cloned()
    }
}

pub(super) fn canonical(name: &str) -> String {
    name.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
}

/// Whether a name or address means the program's own machine.
pub(super) fn is_local(host: &str) -> bool {
    match host.parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost") || host == LISTENER,
    }
}

impl Network {
    /// The reply to a DNS query; `None` for anything else.
    pub fn answer_dns(&self, query: &[u8]) -> Option<Vec<u8>> {
        let query = Packet::parse(query).ok().filter(|p| !p.has_flags(PacketFlag::RESPONSE))?;
        let question = query.questions.first()?;
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        reply.questions.push(question.clone());

        // A query for an IPv6 address comes with one for an IPv4 address, which is logged.
        let name = question.qname.to_string();
        if question.qtype != QTYPE::TYPE(TYPE::AAAA)
            && !name.ends_with(".arpa")
            && let Some(IpAddr::V4(address)) = self.lookup(&name)
            && question.qtype == QTYPE::TYPE(TYPE::A)
        {
            let data = RData::A(address.into());
            let record = ResourceRecord::new(question.qname.clone(), CLASS::IN, TTL_SECONDS, data);
            reply.answers.push(record);
        }
        reply.build_bytes_vec_compressed().ok()
    }
}
