//! One suite for both stores of a gateway's state.

use std::{process::Stdio, time::Duration};

use futures::future::join_all;
use outrigger_catalog::limits;
use outrigger_people::{Durability::Usual, Store as State};
use tokio::time::sleep;

use super::{StateFile, Store};

async fn keeps_its_contract(store: &dyn State) {
    let swap = async |key, old: Option<&str>, new: Option<&str>, lifetime| {
        store.swap(key, old.map(str::as_bytes), new.map(str::as_bytes), lifetime, Usual).await.unwrap()
    };
    let get = async |key| store.get(key).await.unwrap().map(|bytes| String::from_utf8(bytes).unwrap());

    assert!(!swap("a:1", Some("x"), Some("y"), None).await);
    assert!(swap("a:1", None, Some("é\0"), None).await);
    assert!(!swap("a:1", None, Some("y"), None).await && !swap("a:1", Some("x"), None, None).await);
    assert_eq!(get("a:1").await.unwrap(), "é\0");

    let winners = join_all(["1", "2", "3", "4"].map(|own| swap("a:2", None, Some(own), None))).await;
    assert_eq!(winners.iter().filter(|has_won| **has_won).count(), 1);

    let brief = Some(Duration::from_millis(50));
    assert!(swap("a:3", None, Some("x"), brief).await && swap("b:1", None, Some("x"), None).await);
    assert!(swap("a:4", None, Some("x"), Some(Duration::from_secs(60))).await);
    assert!(swap("a:4", Some("x"), Some("y"), brief).await && swap("a:1", Some("é\0"), None, None).await);
    sleep(Duration::from_millis(100)).await;
    assert_eq!((get("a:1").await, get("a:3").await, get("a:4").await), (None, None, None));
    assert_eq!(store.keys("a:").await.unwrap(), ["a:2"]);
    assert!(swap("a:3", None, Some("again"), None).await);
}

#[tokio::test]
async fn a_file_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    let (path, other) = (folder.path().join("state"), folder.path().join("other"));
    let file = StateFile::open(&path).unwrap();
    keeps_its_contract(&file).await;
    assert!(StateFile::open(&path).is_err(), "a second process is refused");

    std::fs::write(&other, "kind: McpGateway\n").unwrap();
    assert!(StateFile::open(&other).is_err());
    assert_eq!(std::fs::read(&other).unwrap(), b"kind: McpGateway\n");
}

#[tokio::test]
async fn valkey_keeps_the_contract() {
    let Some(program) = outrigger_testing::real_program("valkey-server") else { return };
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut server = tokio::process::Command::new(program);
    server.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]).stdout(Stdio::null());
    let _server = server.kill_on_drop(true).spawn().unwrap();
    let (field, host, user, spec) = ("spec.store".into(), "127.0.0.1".into(), None, Default::default());
    let settings = limits::Store { field, host, port, uses_tls: false, user, database: 0, spec };
    let store = Store::reuse_or_new(None, &settings, &Default::default());
    for _ in 0..600 {
        if store.get("none").await.is_ok() {
            break;
        }
        sleep(Duration::from_millis(100)).await;
    }
    keeps_its_contract(&*store).await;
}
