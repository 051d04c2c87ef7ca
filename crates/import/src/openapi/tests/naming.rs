use serde_json::{Value, json};

use super::{EVERYTHING, Reserved, imported, names, signature, skipped, try_import};

fn document(operations: &[(&str, Option<&str>)]) -> String {
    let paths: Value =
        operations.iter().map(|(path, id)| (*path, json!({"get": {"operationId": id}}))).collect();
    json!({"paths": paths}).to_string()
}

#[test]
fn names_a_tool_by_its_id_or_else_by_method_and_path() {
    let long = "a".repeat(70);
    let operations = [
        ("/a", Some("repos/list-for-org")),
        ("/b", Some("Get User (v2).Async")),
        ("/orders/{id}/lines.json", None),
        ("/", Some("")),
        ("/c", Some("查询")),
        ("/d", Some(&long)),
        ("/admin/realms/{realm}/users/{user}/credentials/{credential}/moveToFirst", None),
    ];
    let (tools, _) = imported(&document(&operations), EVERYTHING);
    let cut = format!("{}_9a1386de", &long[..55]);
    assert_eq!(
        names(&tools),
        [
            "repos_list-for-org",
            "Get_User_v2_Async",
            "get_orders_id_lines_json",
            "get",
            "get_c",
            &cut,
            "get_users_user_credentials_credential_moveToFirst_7b7a7c41"
        ]
    );
}

#[test]
fn keeps_names_whatever_the_order_or_the_filter() {
    let mut operations =
        [("/a", Some("list")), ("/b", Some("list")), ("/c", Some("get.one")), ("/d", Some("get_one"))];
    let (forwards, _) = imported(&document(&operations), EVERYTHING);
    assert_eq!(names(&forwards), ["list_9f138ebd", "list_9c138a04", "get_one_9d138b97", "get_one"]);

    operations.reverse();
    let (mut backwards, _) = imported(&document(&operations), EVERYTHING);
    backwards.reverse();
    assert_eq!(backwards, forwards);
    assert_eq!(imported(&document(&operations), "include: [{paths: [/b]}]").0, forwards[1..2]);
}

#[test]
fn skips_an_operation_whose_name_is_taken() {
    let document = document(&[("/a", Some("a")), ("/b", Some("b")), ("/c", Some("c")), ("/d", Some("d"))]);
    let reserved = Reserved { tool_names: vec!["a".into(), "d".into()], ..Reserved::default() };
    let settings = "overrides: {b: {name: c}, d: {name: e}}";
    let (tools, imported) = try_import(document.as_bytes(), settings, &reserved).unwrap();
    assert_eq!(names(&tools), ["c", "e"]);
    assert_eq!(tools[0].request.path, "/c");
    assert_eq!(
        skipped(&imported),
        [
            "GET /a: another tool is named a; give this one a name in overrides",
            "GET /b: another tool is named c; give this one a name in overrides"
        ]
    );
}

#[test]
fn gives_an_alias_to_a_name_that_clients_refuse() {
    for (wire_names, expected) in [
        (
            &["StartTime<", "StartTime", "StartTime>"][..],
            "StartTime_lt=StartTime< StartTime StartTime_gt=StartTime>",
        ),
        (&["$top", "filter[a.b]", "ids[]"], "top=$top filter_a.b=filter[a.b] ids=ids[]"),
        (&["ids[]", "ids"], "ids_query=ids[] ids"),
        (&["名"], "query_202d92bb=名"),
    ] {
        let parameters: Value = wire_names.iter().map(|name| json!({"name": name, "in": "query"})).collect();
        let (tools, _) =
            imported(&json!({"paths": {"/": {"get": {"parameters": parameters}}}}).to_string(), EVERYTHING);
        assert_eq!(signature(&tools[0]), expected);
    }
}
