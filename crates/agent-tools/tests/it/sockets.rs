//! Which listeners a sandboxed command can reach. The test itself, rerun inside, is the client.

use std::net::{TcpListener, TcpStream};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};

use crate::fixture::{Fixture, assert_has, is_rerun};

/// Connects to the address in `RERUN`, and says how that went.
fn be_the_client() {
    let address = std::env::var("RERUN").unwrap();
    let connected = match address.split_at(1) {
        ("/", _) => UnixStream::connect(&address).is_ok(),
        ("@", name) => {
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(name).unwrap()).is_ok()
        }
        _ => TcpStream::connect(&address).is_ok(),
    };
    std::fs::write("connected", connected.to_string()).unwrap();
}

async fn reaches(fixture: &mut Fixture, address: &str) -> bool {
    assert_has(&fixture.rerun_inside(address).await, "1 passed");
    fixture.bytes("connected") == b"true"
}

#[tokio::test]
async fn a_listener_on_this_machine_is_reached_only_with_the_network_on() {
    if is_rerun() {
        return be_the_client();
    }
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    assert!(!reaches(&mut fixture, &address.to_string()).await);
    let connect = format!("echo >/dev/tcp/127.0.0.1/{}", address.port());
    assert_has(&fixture.sh(&connect).await.text, "--allow-network");
    assert!(fixture.run(agent_tools::Command::new(connect).network(true)).await.success());
    fixture.place.network = true;
    assert!(reaches(&mut fixture, &address.to_string()).await);
}

#[tokio::test]
async fn unix_sockets_outside_are_not_reached_even_with_the_network_on() {
    if is_rerun() {
        return be_the_client();
    }
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    let (outside, inside) = (fixture.top.join("outside/socket"), fixture.path("socket"));
    let _by_path = [&outside, &inside].map(|path| UnixListener::bind(path).unwrap());
    let (outside, inside) = (outside.to_str().unwrap(), inside.to_str().unwrap());
    let _by_name =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(outside).unwrap()).unwrap();
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let guards_paths = strict.handle_access(AccessFs::ResolveUnix).is_ok();

    for network in [true, false] {
        fixture.place.network = network;
        assert!(!reaches(&mut fixture, outside).await);
        assert!(!reaches(&mut fixture, &format!("@{outside}")).await);
        assert!(!guards_paths || !reaches(&mut fixture, inside).await);
    }
    fixture.place.also_write = vec![fixture.top.join("outside")];
    assert!(reaches(&mut fixture, outside).await);
}

#[tokio::test]
async fn a_command_reaches_servers_that_it_starts_itself() {
    if is_rerun() {
        let listener = TcpListener::bind("localhost:0").unwrap();
        TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let _listener = UnixListener::bind("/tmp/own").unwrap();
        UnixStream::connect("/tmp/own").unwrap();
        return;
    }
    let Some(mut fixture) = Fixture::sandboxed() else { return };
    assert_has(&fixture.rerun_inside("1").await, "1 passed");
}
