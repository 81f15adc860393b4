//! The wiki, through `wasi:sockets` 0.3.

use std::net::Ipv4Addr;

use wasip3::{
    sockets::{
        ip_name_lookup::resolve_addresses,
        types::{
            IpAddress, IpAddressFamily::Ipv4, IpSocketAddress, Ipv4SocketAddress, TcpSocket,
            UdpSocket,
        },
    },
    wit_stream,
};

const DNS_QUERY: &[u8] = b"\x12\x34\x01\0\0\x01\0\0\0\0\0\0\x04wiki\x07example\0\0\x01\0\x01";

fn address(ip: Ipv4Addr, port: u16) -> IpSocketAddress {
    IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: ip.octets().into() })
}

async fn connect(to: IpSocketAddress) -> Option<TcpSocket> {
    let socket = TcpSocket::create(Ipv4).ok()?;
    socket.connect(to).await.ok().map(|()| socket)
}

pub async fn fetch(url: &str) -> Option<String> {
    let rest = url.strip_prefix("http://")?;
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (host, port) = authority.split_once(':').unwrap_or((authority, "80"));
    let IpAddress::Ipv4(ip) = resolve_addresses(host.into()).await.ok()?.pop()? else {
        return None;
    };
    let socket = connect(address(<[u8; 4]>::from(ip).into(), port.parse().ok()?)).await?;

    let (mut writer, request) = wit_stream::new();
    let _sent = socket.send(request);
    let path = path.replace(char::is_whitespace, "+");
    let head = format!("GET /{path} HTTP/1.1\r\nHost: {authority}\r\nConnection: close\r\n\r\n");
    writer.write_all(head.into()).await;
    let response = String::from_utf8(socket.receive().0.collect().await).ok()?;
    Some(response.split_once("\r\n\r\n")?.1.into())
}

pub async fn check() -> Option<String> {
    let listener = TcpSocket::create(Ipv4).ok()?;
    listener.bind(address(Ipv4Addr::LOCALHOST, 0)).ok()?;
    let mut incoming = listener.listen().ok()?;
    let client = connect(listener.get_local_address().ok()?).await?;
    let (mut writer, greeting) = wit_stream::new();
    let _sent = client.send(greeting);
    writer.write_all(b"hello".into()).await;
    drop(writer);
    let accepted = incoming.next().await?;
    let heard = accepted.receive().0.collect().await;

    let resolver = UdpSocket::create(Ipv4).ok()?;
    resolver.send(DNS_QUERY.into(), Some(address(Ipv4Addr::LOCALHOST, 53))).await.ok()?;
    let (answer, _) = resolver.receive().await.ok()?;
    (heard == b"hello" && answer.starts_with(&DNS_QUERY[..2])).then(|| "The network is up".into())
}
