//! What each Redis command gives. The only key is `sample`, which is of every type. So a server
//! that uses Redis as a cache always misses, and does its work.

use super::Reply::{self, Error, List, Map, Null, Number, Scored, Status, Text};

const KEY: &str = "sample";
/// It differs from the key, or it would pass for an echo.
const VALUE: &str = "specimen";
const VERSION: &str = "7.2.4";
const STREAM_ID: &str = "1-0";

/// Commands that keep working while the stand-in fails.
const UPKEEP: &str = "PING CLIENT SELECT INFO COMMAND MULTI EXEC DISCARD READONLY";
const COUNTS: &str = "DEL UNLINK EXPIRE PEXPIRE EXPIREAT PERSIST SETNX APPEND INCR INCRBY DECR \
    DECRBY HSET HSETNX HDEL HINCRBY LPUSH RPUSH LREM SADD SREM ZADD ZREM ZREMRANGEBYSCORE XDEL \
    XACK XTRIM PUBLISH DBSIZE PFADD PFCOUNT GEOADD COPY MEMORY JSON.DEL EVAL EVALSHA";
const SIZES: &str = "EXISTS STRLEN HEXISTS HLEN LLEN SCARD SISMEMBER ZCARD ZCOUNT XLEN";
const VALUES: &str = "GET GETEX GETDEL GETSET HGET LPOP RPOP LINDEX SPOP SRANDMEMBER";
const LISTS: &str = "LRANGE SMEMBERS SUNION SINTER HKEYS HVALS ZRANGE ZREVRANGE ZRANGEBYSCORE";
/// A real server would wait before it says that there is nothing.
const WAITS: &str = "BLPOP BRPOP BRPOPLPUSH BLMOVE BZPOPMIN XREAD XREADGROUP";

fn text(text: &str) -> Reply {
    Text(text.into())
}

pub(super) fn hello(version: i64) -> Reply {
    let fields = ["server", "redis", "version", VERSION, "mode", "standalone", "role", "master"];
    Map(fields.map(text).into_iter().chain([text("proto"), Number(version)]).collect())
}

pub(super) fn reply(name: &str, words: &[String], is_failing: bool) -> Reply {
    let is = |list: &str| list.split(' ').any(|it| it == name);
    let has = |word: &str| words.iter().any(|it| it.eq_ignore_ascii_case(word));
    let exists = words.first().is_some_and(|key| key == KEY);
    let value = |exists: bool| if exists { text(VALUE) } else { Null };
    let found = |items: Vec<Reply>| if exists { items } else { Vec::new() };
    let record = || vec![text("name"), text(VALUE)];
    match name {
        _ if is_failing && !is(UPKEEP) => Error("ERR internal error"),
        _ if is(COUNTS) => Number(1),
        _ if is(SIZES) => Number(exists.into()),
        _ if is(VALUES) => value(exists),
        _ if is(LISTS) && has("WITHSCORES") && exists => Scored(vec![text(KEY), text("1")]),
        _ if is(LISTS) => List(found(vec![text(VALUE)])),
        _ if is(WAITS) => Null,
        "PING" => Status("PONG"),
        "INFO" => Text(format!(
            "# Server\r\nredis_version:{VERSION}\r\nredis_mode:standalone\r\nloading:0\r\n\
             role:master\r\nconnected_clients:1\r\nused_memory:1024\r\nused_memory_human:1K\r\n\
             db0:keys=1,expires=0,avg_ttl=0\r\n"
        )),
        "CLIENT" if has("LIST") || has("INFO") => text("id=1 name=sample db=0 cmd=client\n"),
        "CLIENT" if has("ID") => Number(1),
        "CONFIG" if has("GET") => Map(vec![text("maxmemory-policy"), text("noeviction")]),
        "COMMAND" | "MODULE" | "SLOWLOG" => List(Vec::new()),
        "KEYS" | "FT._LIST" => List(vec![text(KEY)]),
        "RANDOMKEY" => text(KEY),
        "SCAN" | "SSCAN" => List(vec![text("0"), List(vec![text(KEY)])]),
        "HSCAN" => List(vec![text("0"), List(found(record()))]),
        "TYPE" => Status(if exists { "string" } else { "none" }),
        "TTL" | "PTTL" => Number(if exists { -1 } else { -2 }),
        "MGET" => List(words.iter().map(|key| value(key == KEY)).collect()),
        "HMGET" => List(words.iter().skip(1).map(|_| value(exists)).collect()),
        "HGETALL" => Map(found(record())),
        "JSON.GET" if exists => text(r#"{"name":"sample"}"#),
        "JSON.GET" => Null,
        "ZSCORE" | "ZINCRBY" | "INCRBYFLOAT" | "HINCRBYFLOAT" => text("1"),
        "XADD" => text(STREAM_ID),
        "XRANGE" | "XREVRANGE" => List(found(vec![List(vec![text(STREAM_ID), List(record())])])),
        "FT.SEARCH" => List(vec![Number(1), text(KEY), List(record())]),
        "FT.INFO" => Map(vec![text("index_name"), text(KEY), text("num_docs"), Number(1)]),
        "SCRIPT" if has("LOAD") => Text("0".repeat(40)),
        "TIME" => List(vec![text("1704067200"), text("0")]),
        "SUBSCRIBE" | "PSUBSCRIBE" | "UNSUBSCRIBE" | "PUNSUBSCRIBE" => {
            let channel = words.first().map_or(Null, |channel| text(channel));
            List(vec![
                Text(name.to_ascii_lowercase()),
                channel,
                Number((!name.contains("UN")).into()),
            ])
        }
        _ => Status("OK"),
    }
}
