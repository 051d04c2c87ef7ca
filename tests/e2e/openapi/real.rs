//! Servers that other people wrote, on loopback. `tests/tools/install-real-servers` fetches them.

use std::{
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use tempfile::TempDir;

use super::*;

/// Gitea refuses to run as root.
const NOBODY: u32 = 65534;

fn installed() -> PathBuf {
    std::env::var_os("OUTRIGGER_REAL_SERVERS").unwrap_or("/var/tmp/outrigger-real-servers".into()).into()
}

struct Server {
    program: PathBuf,
    home: TempDir,
    address: String,
    process: Option<tokio::process::Child>,
}

impl Server {
    fn find(name: &str) -> Option<Self> {
        let Ok(program) = installed().join("bin").join(name).canonicalize() else {
            let why = format!("{name} is not installed; run tests/tools/install-real-servers");
            assert!(std::env::var("CI").as_deref() != Ok("true"), "{why}");
            say_skipped(&why);
            return None;
        };
        let home = TempDir::new().unwrap();
        std::fs::set_permissions(&home, PermissionsExt::from_mode(0o777)).unwrap();
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        Some(Self { program, home, address, process: None })
    }

    fn write(&self, name: &str, content: &str) {
        let file = self.home.path().join(name);
        std::fs::write(&file, content).unwrap();
        std::fs::set_permissions(&file, PermissionsExt::from_mode(0o666)).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        let path = format!("{}:/usr/bin:/bin", self.program.parent().unwrap().display());
        command.args(arguments.split_whitespace()).current_dir(&self.home).env_clear().env("PATH", path);
        command.env("HOME", self.home.path()).env("GITEA_WORK_DIR", self.home.path());
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn run(&self, arguments: &str) {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {output:?}");
    }

    fn start(&mut self, arguments: &str) {
        let mut command = tokio::process::Command::from(self.command(arguments));
        self.process =
            Some(command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap());
    }

    /// A sidecar that has its tools and can reach the server, however long that took to start.
    async fn sidecar(&self, spec: &str) -> Sidecar {
        let sidecar = Sidecar::serve(&manifest(&format!("http://{}", self.address), spec)).await;
        let ready = async || {
            Some(sidecar.status().await).filter(|it| it["tools"] != 0 && it["upstream"]["reachable"] == true)
        };
        assert_eq!(eventually("the server", ready).await["import"]["skipped"], json!([]));
        sidecar
    }
}

#[tokio::test]
async fn creates_lists_and_deletes_a_silence_in_alertmanager() {
    let Some(mut server) = Server::find("alertmanager") else { return };
    server.write("alertmanager.yml", "{route: {receiver: none}, receivers: [{name: none}]}");
    let document = std::fs::read(installed().join("alertmanager.json")).unwrap();
    let flags = "--config.file=alertmanager.yml --storage.path=data --cluster.listen-address=";
    server.start(&format!("{flags} --web.listen-address={}", server.address));
    let sidecar = server.sidecar(&importing(document, "openapi: {include: [{tags: [silence]}]}")).await;

    let time = |after| humantime::format_rfc3339(SystemTime::now() + Duration::from_secs(after)).to_string();
    let silence = |service: &str| {
        let matchers = json!([{"name": "service", "value": service, "isRegex": false}]);
        json!({"matchers": matchers, "startsAt": time(0), "endsAt": time(3600), "createdBy": "test", "comment": "upgrade"})
    };
    sidecar.call("postSilences", silence("helpdesk")).await.text();
    let id = parsed(sidecar.call("postSilences", silence("shop")).await)["silenceID"].take();

    let listed = parsed(sidecar.call("getSilences", json!({"filter": [r#"service="shop""#]})).await);
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["id"]), (1, &id));
    assert_eq!(listed[0]["status"]["state"], "active");

    sidecar.call("deleteSilence", json!({"silenceID": id})).await.text();
    assert_eq!(
        parsed(sidecar.call("getSilence", json!({"silenceID": id})).await)["status"]["state"],
        "expired"
    );
}

#[tokio::test]
async fn creates_a_repository_and_pages_through_its_issues_in_gitea() {
    let Some(mut server) = Server::find("gitea") else { return };
    let port = server.address.rsplit(':').next().unwrap();
    let settings = format!(
        "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = https://www.example/\n\
         DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n\
         [cron.update_checker]\nENABLED = false\n[oauth2]\nENABLED = false\n"
    );
    server.write("app.ini", &settings);
    let config = format!("--config {}/app.ini", server.home.path().display());
    server.run(&format!("migrate {config}"));
    let user =
        "--username bot --password correct-horse-1 --email bot@example.com --must-change-password=false";
    server.run(&format!("admin user create {config} {user}"));
    server.start(&format!("web {config}"));
    let spec = "
        upstream: {auth: {basic: {username: bot, passwordRef: {name: gitea, key: password}}}}
        openapi:
          path: /swagger.v1.json
          include: [{}]
          overrides: {issueListIssues: {pagination: {type: link}, response: {transform: map(.title)}}}";
    let sidecar =
        server.sidecar(&(spec.to_owned() + &secret("gitea", &[("password", "correct-horse-1")]))).await;

    let repository =
        parsed(sidecar.call("createCurrentUserRepo", json!({"name": "notes", "private": true})).await);
    assert_eq!((&repository["full_name"], &repository["private"]), (&json!("bot/notes"), &json!(true)));
    for number in 1..=5 {
        let issue = json!({"owner": "bot", "repo": "notes", "title": format!("é {number}"), "body": "a & b"});
        let created = parsed(sidecar.call("issueCreateIssue", issue).await);
        assert_eq!((&created["number"], &created["body"]), (&json!(number), &json!("a & b")));
    }
    let listed =
        parsed(sidecar.call("issueListIssues", json!({"owner": "bot", "repo": "notes", "limit": 2})).await);
    assert_eq!(listed, json!(["é 5", "é 4", "é 3", "é 2", "é 1"]));

    // This operation has no `pagination`.
    let search = async |page: u8| sidecar.call("issueSearchIssues", json!({"limit": 3, "page": page})).await;
    assert_contains(
        search(1).await.text(),
        "call again with page=2, or narrow the call. The upstream counts 5 in all.",
    );
    assert_eq!(parsed(search(2).await).as_array().unwrap().len(), 2);
}
