//! Queries from the command line, and in a McpTest.

use super::{SHOP, shop};
use crate::support::*;

const SUM: &str = r#"jq=[records("orders") | select(.id != 0) | .total] | add"#;

#[tokio::test]
async fn call_runs_a_query_and_records_a_test_that_passes_offline() {
    let upstream = shop().await;
    let (manifest, folder) = (manifest(&upstream.url, SHOP), tempfile::tempdir().unwrap());
    let test = folder.path().join("test.yaml").display().to_string();
    let (code, out, error) = run("call", &manifest, &["run_query", SUM, "--record", &test]).await;
    assert_eq!((code, out.trim()), (0, "11.5"), "{error}");
    assert_eq!(run("test", &manifest, &[&test]).await.0, 0);

    let (code, out, _) = run("call", &manifest, &["run_query", SUM, "--dry-run"]).await;
    assert!(code == 0 && out.starts_with("GET ") && out.contains("/orders"), "{out}");
    assert_eq!(upstream.seen().len(), 1);

    std::fs::write(&test, std::fs::read_to_string(&test).unwrap().replace("11.5", "12")).unwrap();
    assert_eq!(run("test", &manifest, &[&test]).await.0, 1);
    let listed = run("tools", &manifest, &[]).await.1;
    assert!(listed.lines().any(|line| line.starts_with("run_query") && line.contains(" read ")), "{listed}");
}
