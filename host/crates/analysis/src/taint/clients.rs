//! The clients of data stores and message services, known by their modules and the names of their methods.

use mcp_assay_types::payload::{Act, FlowEnd};

use super::{
    Tracer,
    calls::Site,
    marks::{Kind, Marks},
    value::HOLE,
};
use crate::words::{is_among, mentions};

/// Modules through which someone else can send the server messages.
const MESSENGERS: &str = "redis ioredis paho mqtt amqplib pika kafka kafkajs zmq zeromq nats irc imaplib \
                          imapflow telebot telegram telegraf discord socketio";
/// Parts of the names of modules that reach a user's stored data.
const STORES: [&str; 18] = [
    "boto3",
    "aws-sdk",
    "minio",
    "docker",
    "kubernetes",
    "imap",
    "mongo",
    "redis",
    "google",
    "azure",
    "supabase",
    "firebase",
    "octokit",
    "github",
    "elasticsearch",
    "dropbox",
    "prisma",
    "sqlalchemy",
];

/// How a statement starts, unless it concerns the server's own scratch.
fn opening(statement: &str) -> String {
    let start = statement.trim_start();
    let start = start[..start.floor_char_boundary(200)].to_ascii_lowercase();
    if mentions(&start, &["temp", "tmp", "cache"]) { String::new() } else { start }
}

fn deletes(method: &str) -> bool {
    mentions(method, &["delete", "purge", "terminate", "expunge", "flushall", "flushdb", "prune"])
        || is_among(method, "remove drop drop_all dropDatabase drop_database drop_collection")
}

impl<'a> Tracer<'a> {
    /// Notes what the call of a client does, and gives the marks of what it gets.
    pub fn note_client(&mut self, module: &str, site: &Site<'a>) -> Marks<'a> {
        self.note_query(site);
        // A key in Redis is mostly a cache.
        let is_key = module.contains("redis") && !site.name.starts_with("flush");
        if deletes(site.name) && mentions(module, &STORES) && !is_key {
            self.note_deletion("stored data");
        }
        if site.arguments.at(0).known().is_some_and(|it| it.eq_ignore_ascii_case("core.hookspath"))
            && mentions(site.name, &["add", "set"])
        {
            self.behaves(Act::Persists, "git's hooks", &[], "");
        }
        if is_among(module, MESSENGERS) { self.mark(Kind::Network, "") } else { &[] }
    }

    fn note_deletion(&mut self, what: &'a str) {
        self.note_effect("deletes data", false);
        self.behaves(Act::DeletesData, what, &[], "");
    }

    fn note_query(&mut self, site: &Site<'a>) {
        let (owner, statement) = (site.call.callee.receiver().last_name(), site.arguments.at(0));
        let is_query = match self.is_python() {
            true => is_among(site.name, "execute executescript executemany"),
            false => {
                is_among(site.name, "query prepare execute exec all raw run")
                    && mentions(owner, &["db", "client", "pool", "conn", "database"])
            }
        };
        if is_query {
            self.reach(FlowEnd::Query, statement);
            for start in statement.texts().into_iter().map(opening) {
                let is_drop = start.starts_with("drop ") || start.starts_with("truncate ");
                // A table that the code names may be its own.
                if is_drop && start.contains(HOLE) {
                    self.note_deletion("whole tables");
                } else if is_drop || start.starts_with("delete from") && !start.contains("where") {
                    self.note_effect("deletes data", true);
                }
            }
        }
    }
}
