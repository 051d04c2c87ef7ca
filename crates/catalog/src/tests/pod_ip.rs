use outrigger_spec::pod_ip::resolve;
use serde_json::json;

use crate::manifest::Connection;

fn resolved(url: &str, has_target: bool, variable: Option<&str>) -> Result<String, String> {
    let mut spec = json!({"upstream": {"url": url}});
    if has_target {
        spec["targetRef"] = json!({"kind": "Deployment", "name": "shop"});
    }
    let connection = Connection::read(&json!({"metadata": {"name": "shop"}, "spec": spec}));
    let mut url = connection.catalog().map_err(|problems| format!("{problems:?}"))?.upstream.url;
    resolve(&connection.spec, &mut url, variable).map_err(|problem| problem.to_string())?;
    Ok(url.into())
}

#[test]
fn puts_in_an_address_of_either_family() {
    for (url, address, expected) in [
        ("http://$(POD_IP):8080/api", "10.1.2.3", "http://10.1.2.3:8080/api"),
        ("http://$(POD_IP):8080/api", "fd00::7", "http://[fd00::7]:8080/api"),
        ("https://[$(POD_IP)]", "10.1.2.3", "https://10.1.2.3/"),
        ("http://127.0.0.1:8080/", "10.1.2.3", "http://127.0.0.1:8080/"),
    ] {
        assert_eq!(resolved(url, true, Some(address)).as_deref(), Ok(expected));
    }
}

#[test]
fn says_why_it_cannot() {
    for (url, has_target, variable, expected) in [
        ("http://$(POD_IP):8080", true, None, "POD_IP=127.0.0.1"),
        ("http://$(POD_IP):8080", true, Some("example.com"), "needs an IP address"),
        ("http://$(POD_IP):8080", false, Some("10.1.2.3"), "needs spec.targetRef"),
        ("https://$(POD_IP).example.com", true, Some("10.1.2.3"), "the whole host"),
        ("https://example.com/$(POD_IP)", true, Some("10.1.2.3"), "the whole host"),
        ("https://$(HOST_IP):8080", true, Some("10.1.2.3"), "the only variable"),
        ("http://$(POD_IP):x@example.com", true, Some("10.1.2.3"), "user or password"),
    ] {
        let error = resolved(url, has_target, variable).unwrap_err();
        assert!(error.contains(expected), "{url}: {error}");
    }
}
