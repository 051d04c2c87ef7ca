//! Drafts from a session that Chromium recorded in Django's admin, and works in the admin with that draft.

use serde_json::json;
use tokio::process::Command;

use super::{init, serve};
use crate::{recipes::Office, support::*};

#[tokio::test]
async fn a_browsers_session_gives_its_login_pages_and_forms() {
    let Some((playwright, chromium)) = real_program("playwright-core").zip(real_program("chromium")) else {
        return;
    };
    let Some(office) = Office::start().await else { return };
    let home = tempfile::TempDir::new().unwrap();
    let (script, har) = (home.path().join("browse.cjs"), home.path().join("session.har"));
    std::fs::write(&script, include_str!("browse.cjs")).unwrap();
    let mut browse = Command::new("node");
    browse.args([script, playwright, chromium]).arg(format!("http://{}", office.address)).arg(&har);
    let output = browse.kill_on_drop(true).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");

    let manifest = init("--har", har.to_str().unwrap()).await;
    for recorded in ["example-django-password", "a-typing-mistake", "Dune", "Acme", "Adaline"] {
        assert!(!manifest.contains(recorded), "{manifest}");
    }
    let (_sidecar, agent) = serve(&manifest, &[("password", "example-django-password")]).await;
    let (add, change, delete) = (
        "post_admin_office_customer_add_Save",
        "post_admin_office_customer_customer_id_change_Save",
        "post_admin_office_customer_customer_id_delete",
    );
    let tools = agent.tools().await;
    let writes = tools.iter().filter(|it| it["annotations"]["readOnlyHint"] != true).map(|it| &it["name"]);
    assert_eq!(Vec::from_iter(writes), [add, change, delete, "post_admin_auth_user_user_id_change_Save"]);
    assert!(!json!(tools).to_string().contains("csrf"), "{manifest}");
    assert!(!agent.tool_names().await.iter().any(|name| name.contains("_log")), "{manifest}");

    let found = agent.call("get_admin_office_customer", json!({"q": "Söhne"})).await.text();
    assert!(found.contains("office@birch.example") && !found.contains("Cobalt"), "{found}");

    office.sql("delete from django_session").await;
    let elm = json!({"name": "Élm & O'Neil", "email": "office@elm.example"});
    assert_eq!(agent.call(add, elm.clone()).await.outcome()["write"], "made");
    assert_contains(agent.call(add, elm).await.failure(), "already exists");
    agent.call(change, json!({"customer_id": "1", "name": "Acme II"})).await.text();
    agent.call(change, json!({"customer_id": "99", "name": "Nobody"})).await.failure();
    agent.call(delete, json!({"customer_id": "2"})).await.text();
    agent.call(delete, json!({"customer_id": "2"})).await.failure();
    assert_eq!(
        office.sql("select name, owner_id from office_customer").await,
        r#"[('Acme II', 2), ('Cobalt', 2), ("Élm & O'Neil", None)]"#
    );

    // The recorded user had neither of these boxes checked.
    let user = "post_admin_auth_user_user_id_change_Save";
    agent.call(user, json!({"user_id": "1", "last_name": "Bot"})).await.text();
    agent.call(user, json!({"user_id": "3", "is_staff": "on", "is_active": ""})).await.text();
    assert_eq!(
        office.sql("select last_name, is_active, is_staff, is_superuser from auth_user where id != 2").await,
        "[('Bot', 1, 1, 1), ('', 0, 1, 0)]"
    );

    let (_sidecar, agent) = serve(&manifest, &[("password", "wrong-password")]).await;
    assert_contains(agent.call("get_admin", json!({})).await.failure(), "correct username and password");
}
