//! The manifests in `examples/`, in front of real Django, Transmission and rclone.

mod manual;
mod odata;
mod unlucky;

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::join_all;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::support::*;

const ADMIN: &str = include_str!("../../examples/django-admin/connection.yaml");
const ODATA: &str = include_str!("../../examples/odata/connection.yaml");
const REST: &str = include_str!("../../examples/django-rest/connection.yaml");
const RCLONE: &str = include_str!("../../examples/rclone-rcd/connection.yaml");
const TRANSMISSION: &str = include_str!("../../examples/transmission/connection.yaml");

pub struct Office {
    pub address: String,
    _process: Child,
    home: TempDir,
}

impl Office {
    pub async fn start() -> Option<Self> {
        let python = real_program("django-admin")?.with_file_name("python");
        let (home, site) = (TempDir::new().unwrap(), include_str!("recipes/office.py"));
        fs::write(home.path().join("office.py"), site).unwrap();
        let (_process, address) =
            start_server(Command::new(python).arg("office.py").current_dir(&home)).await;
        Some(Self { address, _process, home })
    }

    pub async fn sql(&self, statement: &str) -> String {
        let script = "import sqlite3, sys\nprint(sqlite3.connect('office.db', isolation_level=None).execute(sys.argv[1]).fetchall())";
        let output = Command::new("python3").args(["-c", script, statement]).current_dir(&self.home).output();
        String::from_utf8(output.await.unwrap().stdout).unwrap().trim().into()
    }
}

async fn serve(manifest: &str, port: u16, address: &str) -> (Sidecar, Client) {
    let sidecar = Sidecar::serve(&manifest.replace(&format!("127.0.0.1:{port}"), address)).await;
    let client = sidecar.bearer("example-agent-key").initialized(json!({})).await;
    (sidecar, client)
}

fn names(list: Value) -> Vec<String> {
    list.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

#[tokio::test]
async fn signs_in_to_the_django_admin_and_again_when_the_session_ends() {
    let Some(office) = Office::start().await else { return };
    let (_sidecar, agent) = serve(ADMIN, 8000, &office.address).await;
    for listed in join_all((0..5).map(|_| agent.call("list_customers", json!({"search": "Söhne"})))).await {
        assert_eq!(
            listed.value(),
            json!([{"id": 2, "name": "Birch & Söhne", "email": "office@birch.example"}])
        );
    }
    assert_eq!(office.sql("select count(*) from django_session").await, "[(1,)]");

    office.sql("delete from django_session").await;
    let dune = json!({"name": "<Dune>", "email": "office@dune.example"});
    assert_contains(agent.call("add_customer", dune.clone()).await.text(), r#"{"added":true}"#);
    assert_contains(agent.call("add_customer", dune).await.failure(), "already exists");
    agent.call("rename_customer", json!({"id": 1, "name": "Acme II"})).await.text();
    agent.call("rename_customer", json!({"id": 99, "name": "Nobody"})).await.failure();
    assert_eq!(
        office.sql("select name, owner_id from office_customer where id in (1, 4, 5)").await,
        "[('Acme II', 2), ('<Dune>', None)]"
    );

    let (_sidecar, agent) =
        serve(&ADMIN.replace("example-django-password", "wrong-password"), 8000, &office.address).await;
    assert_contains(agent.call("list_customers", json!({})).await.failure(), "correct username and password");
}

#[tokio::test]
async fn looks_up_acts_and_uploads_through_django_rest_framework() {
    let Some(office) = Office::start().await else { return };
    let (_sidecar, agent) = serve(REST, 8000, &office.address).await;
    eventually("the import", async || {
        agent.tool_names().await.contains(&"customers_list".into()).then_some(())
    })
    .await;
    assert_eq!(
        names(agent.call("customers_list", json!({})).await.value()),
        ["Acme", "Birch & Söhne", "Cobalt"]
    );

    let renamed =
        agent.call("rename_customer", json!({"email": "office@cobalt.example", "name": "Cobalt AG"})).await;
    assert_eq!(renamed.value(), json!({"id": 3, "name": "Cobalt AG", "was": "Cobalt"}));
    let missed = agent.call("rename_customer", json!({"email": "cobalt.example", "name": "No"})).await;
    assert_contains(missed.failure(), "no customer has this address");

    let pdf = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\r\n\0%%EOF";
    let file = json!({"base64": BASE64_STANDARD.encode(pdf), "filename": "deal.pdf", "contentType": "application/pdf"});
    agent.call("customers_partial_update", json!({"id": 1, "contract": file})).await.text();
    assert_eq!(fs::read(office.home.path().join("contracts/deal.pdf")).unwrap(), pdf);
}

#[tokio::test]
async fn a_record_that_django_hides_does_not_hold_up_the_next_login() {
    let Some(office) = Office::start().await else { return };
    let as_ada = REST
        .replace(r#""agent""#, r#""ada""#)
        .replace("example-django-password", "example-ada-password")
        .replace("  login:\n", "  login:\n        expiredWhen: $status == 401 or $status == 404\n");
    let (_sidecar, agent) = serve(&as_ada, 8000, &office.address).await;
    eventually("the import", async || {
        agent.tool_names().await.contains(&"customers_retrieve".into()).then_some(())
    })
    .await;
    for _ in 0..3 {
        assert_contains(
            agent.call("customers_retrieve", json!({"id": 2})).await.failure(),
            "No Customer matches",
        );
        office.sql("delete from authtoken_token").await;
        assert_eq!(agent.call("customers_retrieve", json!({"id": 1})).await.value()["name"], "Acme");
    }
}

#[tokio::test]
async fn passes_the_handshake_of_transmission() {
    let Some(program) = real_program("transmission-daemon") else { return };
    let (home, address) = (TempDir::new().unwrap(), free_address());
    let libraries =
        program.ancestors().nth(2).unwrap().join(format!("lib/{}-linux-gnu", std::env::consts::ARCH));
    let flags = "-f -g . -w . -t -u agent -v example-transmission-password -r 127.0.0.1 -i 127.0.0.1 -I ::1 \
                 --no-dht --no-lpd --no-portmap --no-utp -P 0 -p";
    let mut command = Command::new(program);
    command.args(flags.split(' ')).arg(address.split_once(':').unwrap().1);
    let _process = listening(command.env("LD_LIBRARY_PATH", libraries).current_dir(&home), &address).await;

    let (_sidecar, agent) = serve(TRANSMISSION, 9091, &address).await;
    assert_eq!(agent.call("list_torrents", json!({})).await.value(), json!([]));
    let magnet = format!("magnet:?xt=urn:btih:{}&dn=notes", "ab".repeat(20));
    agent.call("add_torrent", json!({"magnet": magnet})).await.text();
    assert_eq!(names(agent.call("list_torrents", json!({})).await.value()), ["notes"]);
    assert_contains(agent.call("add_torrent", json!({"magnet": "magnet:?no"})).await.failure(), "torrent");
}

#[tokio::test]
async fn starts_a_job_in_rclone_and_waits_for_it() {
    let Some(rclone) = real_program("rclone") else { return };
    let home = TempDir::new().unwrap();
    fs::create_dir(home.path().join("inbox")).unwrap();
    fs::write(home.path().join("inbox/a.txt"), "hello").unwrap();
    let line = "rcd --config= --rc-user agent --rc-pass example-rclone-password --rc-addr";
    let mut command = Command::new(rclone);
    command.args(line.split(' ')).env("RCLONE_CONFIG_FILES_TYPE", "local").current_dir(&home);
    let (_process, address) = start_server(&mut command).await;

    let (_sidecar, agent) = serve(RCLONE, 5572, &address).await;
    assert_eq!(
        agent.call("copy_folder", json!({"from": "inbox", "to": "kept"})).await.value()["success"],
        true
    );
    assert_eq!(
        agent.call("list_files", json!({"folder": "kept"})).await.value(),
        json!([{"name": "a.txt", "size": 5}])
    );
    let failed = agent.call("copy_folder", json!({"from": "nowhere", "to": "kept"})).await.failure();
    assert_contains(failed, "directory not found");
}
