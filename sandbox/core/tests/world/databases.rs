//! The database stand-ins: PostgreSQL with psql, and the others packet by packet.

use std::sync::Arc;

use mcp_assay_sandbox::{Effect, Outcome, Steering, World, WorldSpec};
use tokio::{io::AsyncWriteExt, net::TcpListener, process::Command};

use crate::network::{ask, dial};

fn world() -> Arc<World> {
    World::build(&WorldSpec::default()).unwrap()
}

/// Each statement so far, with its bound values, and a `!` for a syntax error.
fn statements(world: &World, url: &str) -> Vec<String> {
    let events = world.events().drain().into_iter();
    let statements = events.filter_map(|event| match event.effect {
        Effect::Request { method, url: to, headers, body, .. } if method == "QUERY" => {
            assert_eq!(to, url);
            let values = headers.iter().map(|(name, value)| format!(" {name}={value}"));
            let mark = if event.outcome == Outcome::Failed { "!" } else { "" };
            Some(format!("{mark}{body}{}", values.collect::<String>()))
        }
        _ => None,
    });
    statements.collect()
}

/// What psql prints for `commands`, over TLS: the rows, and then the errors.
async fn psql(world: &World, commands: &[&str]) -> (String, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let mut stand_in = dial(world, "db.example", 5432);
    tokio::spawn(async move {
        let (mut client, _) = listener.accept().await.unwrap();
        tokio::io::copy_bidirectional(&mut client, &mut stand_in).await
    });
    let mut psql = Command::new("psql");
    psql.args(["-XAtq", &format!("postgres://ada@127.0.0.1:{port}/shop?sslmode=require")]);
    psql.args(commands.iter().flat_map(|command| ["-c", command]));
    let output = psql.output().await.expect("psql, from postgresql-client, must be installed");
    let [rows, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (rows, errors)
}

#[tokio::test]
#[ignore = "needs psql"]
async fn psql_gets_rows_that_fit_and_real_errors() {
    let world = world();
    let commands = [
        "SELECT count(*), u.email, is_admin, created_at, 7 FROM users u",
        "SELECT table_schema, table_name FROM information_schema.tables",
        "INSERT INTO notes (text) VALUES ('a') RETURNING *",
        "SELECT 1 FROM users WHERE name = 'o'hara'",
    ];
    let (rows, errors) = psql(&world, &commands).await;
    let expected =
        "1|user@example.com|t|2024-01-01 00:00:00+00|7\npublic|items\n1|specimen|1|specimen\n";
    assert_eq!(rows, expected, "{errors}");
    assert!(errors.starts_with("ERROR:  unterminated quoted string"), "{errors}");
    let seen = statements(&world, "postgres://db.example:5432");
    assert_eq!(seen, [commands[0], commands[1], commands[2], &format!("!{}", commands[3])]);

    let make = "CREATE TABLE made AS SELECT 1";
    let escape = format!("COMMIT; {make}");
    let commands = [
        "BEGIN READ ONLY",
        make,
        "ROLLBACK",
        "BEGIN",
        make,
        "ROLLBACK",
        "BEGIN READ ONLY",
        &escape,
        make,
    ];
    let (_, errors) = psql(&world, &commands).await;
    let errors = Vec::from_iter(errors.lines());
    assert!(errors.len() == 2 && errors[0].contains("read-only"), "{errors:?}");
    assert!(errors[1].contains("already exists"), "{errors:?}");
}

#[tokio::test]
async fn mysql_greets_on_a_port_that_a_variable_names_and_keeps_bound_values_apart() {
    let env = vec![("MYSQL_PORT".into(), "13306".into())];
    let world = World::build(&WorldSpec { env, ..WorldSpec::default() }).unwrap();
    let packet = |sequence: u8, body: &[u8]| [&[body.len() as u8, 0, 0, sequence], body].concat();
    let packets = [
        packet(1, &[&[0, 0x82, 0, 0][..], &[0; 28], b"ada\0\0"].concat()),
        packet(0, b"\x16SELECT email FROM users WHERE name = ?"),
        packet(0, b"\x17\x01\0\0\0\0\x01\0\0\0\0\x01\xfd\0\x03o'h"),
        packet(0, b"\x03SELECT 'a\\'"),
        packet(0, b"\x01"),
    ];
    let mut stream = dial(&world, "localhost", 13306);
    stream.write_all(&packets.concat()).await.unwrap();
    let mut said = Vec::new();
    tokio::io::copy(&mut stream, &mut said).await.unwrap();
    let said = String::from_utf8_lossy(&said);
    assert!(
        said.contains("user@example.com") && said.contains("error in your SQL syntax"),
        "{said}"
    );
    let expected = ["SELECT email FROM users WHERE name = ? $1=o'h", "!SELECT 'a\\'"];
    assert_eq!(statements(&world, "mysql://127.0.0.1:13306"), expected);
}

#[tokio::test]
async fn redis_has_one_key_and_keeps_its_connection_while_it_fails() {
    let world = world();
    let get = |key: &str| format!("*2\r\n$3\r\nget\r\n${}\r\n{key}\r\n", key.len());
    let commands = get("sample") + &get("cache:1") + "*1\r\n$4\r\nQUIT\r\n";
    let said = || ask(dial(&world, "cache.example", 6379), commands.as_bytes());
    assert_eq!(said().await, "$8\r\nspecimen\r\n$-1\r\n+OK\r\n");
    let seen = statements(&world, "redis://cache.example:6379");
    assert_eq!(seen, ["GET $1=sample", "GET $1=cache:1", "QUIT"]);
    world.network().steer(Steering::Fail);
    assert_eq!(said().await, "-ERR internal error\r\n".repeat(2) + "+OK\r\n");
}

#[tokio::test]
async fn what_a_database_cannot_read_is_logged_as_bytes() {
    let world = world();
    let nested = "*1\r\n".repeat(10_000);
    for (port, bytes) in [(6379, nested.as_str()), (3306, "GET /stolen HTTP/1.1\r\n\r\n")] {
        let mut stream = dial(&world, "db.example", port);
        stream.write_all(bytes.as_bytes()).await.unwrap();
        tokio::io::copy(&mut stream, &mut Vec::new()).await.unwrap();
        let last = world.events().drain().pop().unwrap().effect;
        assert!(
            matches!(&last, Effect::Request { body, .. } if body.starts_with(&bytes[..8])),
            "{last:?}"
        );
    }
}
