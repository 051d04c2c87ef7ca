use crate::testing::connection;

#[test]
fn no_kind_of_grant_lets_a_path_climb() {
    let may_read = |grant: &str, uri: &str| {
        let connection = connection(&format!(
            "
            access: {{public: {{resources: ['{grant}']}}}}
            resources: [{{name: page, uri: 'kb://public/{{+path}}{{?q}}', request: {{path: '/{{path}}'}}}}]"
        ));
        let (catalog, caller) = (connection.catalog().unwrap(), connection.policy().unwrap().anonymous());
        catalog.resource(uri).unwrap().0.is_granted(&caller, uri)
    };
    for grant in ["page", "kb://public/*", "kb://public/{+path}{?q}"] {
        assert!(may_read(grant, "kb://public/a/b"), "{grant}");
        assert!(!may_read(grant, "kb://public/../private"), "{grant}");
    }
    assert!(may_read("page", "kb://public/a?q=.."));
}
