//! The hosts that each server contacts, and the tools that can destroy data.

use mcp_assay_types::Footprint;

use crate::View;

/// The hosts of one server.
pub struct Contacts<'a> {
    /// `None` in a report on one server.
    pub server: Option<&'a str>,
    pub hosts: Vec<&'a str>,
}

impl View {
    fn footprints(&self) -> impl Iterator<Item = (Option<&str>, &Footprint)> {
        let of_servers =
            self.servers.iter().filter_map(|it| Some((Some(&*it.name), it.footprint.as_ref()?)));
        self.footprint.iter().map(|footprint| (None, footprint)).chain(of_servers)
    }

    /// The servers that contact any host. The usual port of HTTPS is left out.
    pub fn contacts(&self) -> Vec<Contacts<'_>> {
        let all = self.footprints().map(|(server, footprint)| {
            let hosts = footprint.hosts.iter().map(|it| it.strip_suffix(":443").unwrap_or(it));
            let any = footprint.follows_urls.then_some("any address that a call names");
            Contacts { server, hosts: any.into_iter().chain(hosts).collect() }
        });
        all.filter(|contacts| !contacts.hosts.is_empty()).collect()
    }

    /// Each way of knowing that a tool can destroy data, with those tools.
    pub fn destructive_tools(&self) -> Vec<(&str, Vec<String>)> {
        let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
        for (server, footprint) in self.footprints() {
            for destructive in &footprint.destructive_tools {
                let name =
                    server.map(|it| format!("{it}/")).unwrap_or_default() + &destructive.tool;
                match groups.iter_mut().find(|(basis, _)| *basis == destructive.basis) {
                    Some((_, tools)) => tools.push(name),
                    None => groups.push((&destructive.basis, vec![name])),
                }
            }
        }
        groups
    }
}
