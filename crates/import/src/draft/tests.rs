use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{Credential, Draft, Format, draft};
use crate::testing::yaml;

fn drafted(format: Format, text: &str) -> Draft {
    draft(format, text.as_bytes(), None).unwrap()
}

/// Such as `get_a: GET /a/{id} (id path, q query)`.
fn summaries(draft: &Draft) -> Vec<String> {
    let summary = |tool: &Value| {
        let arguments = tool["arguments"].as_array().into_iter().flatten();
        let arguments: Vec<_> = arguments.map(|it| format!("{} {}", it["name"], it["in"])).collect();
        let request = &tool["request"];
        format!("{}: {} {} ({})", tool["name"], request["method"], request["path"], arguments.join(", "))
            .replace('"', "")
    };
    draft.tools.iter().map(summary).collect()
}

#[test]
fn reads_curl_as_people_and_browsers_write_it() {
    for (command, expected) in [
        ("curl example.com/a?q=1&r=2", "get_a: GET /a (q query, r query)"),
        ("$ curl -sSXPUT \\\r\n --url 'http://h/a' -d b=1 -d c=2 | jq .", "put_a: PUT /a (b body, c body)"),
        ("curl -G http://h/a --data-urlencode 'q=x y' -o out/file", "get_a: GET /a (q query)"),
        (r#"curl 'http://h/a' --data-raw $'{"b":"it\'s\u0021"}' --compressed"#, "post_a: POST /a (b body)"),
        (
            "curl ^\"http://h/a?b=1^&c=2^\" ^\n --data-raw ^\"^{^\\^\"d^\\^\":1^}^\"",
            "post_a: POST /a (b query, c query, d body)",
        ),
        (r#"curl "$BASE/a/${ID}" --json "{\"n\": $N}""#, "post_a_ID: POST /a/{ID} (ID path, n body)"),
        ("curl -F scan=@a.pdf -F title=x http://h/a", "post_a: POST /a (scan body, title body)"),
        ("curl -T a.pdf http://h/a/{name} # don't", "put_a_name: PUT /a/{name} (name path, body body)"),
        (
            "curl 'http://h/i.php?action=list&_=1&utm_x=y&page=2'",
            "get_i_php_list: GET /i.php?action=list (page query)",
        ),
    ] {
        assert_eq!(summaries(&drafted(Format::Curl, command)), [expected], "{command}");
    }
}

#[test]
fn makes_arguments_of_ids() {
    for (path, expected) in [
        ("/v2/orders/42/lines/7", "/v2/orders/{order_id}/lines/{line_id}"),
        ("/rest/api/2/categories/ORD-7.json", "/rest/api/2/categories/{category_id}.json"),
        ("/users/550e8400-e29b-41d4-a716-446655440000/1", "/users/{user_id}/{id}"),
        ("/users/ann@example.com", "/users/{user_id}"),
        ("/oauth2/v1beta1/1.0/sha256/", "/oauth2/v1beta1/1.0/sha256/"),
        ("/cart;jsessionid=ABC", "/cart"),
    ] {
        assert_eq!(
            drafted(Format::Curl, &format!("curl 'http://h{path}'")).tools[0]["request"]["path"],
            expected
        );
    }
}

#[test]
fn copies_no_credential_wherever_it_stands() {
    for (options, credential) in [
        ("http://h/a -H 'Authorization: Bearer swordfish'", Some(Credential::Bearer)),
        ("http://h/a -u ann:swordfish", Some(Credential::Basic)),
        ("http://ann:swordfish@h/a", Some(Credential::Basic)),
        (
            "http://h/a/swordfish?sort=swordfish -H 'X-Api-Key: swordfish'",
            Some(Credential::Header("X-Api-Key".into())),
        ),
        ("http://h/a?access_token=swordfish", Some(Credential::Query("access_token".into()))),
        ("http://h/a?k=swordfish -H 'X-Magic: swordfish' -b id=swordfish", None),
        ("http://h/hooks/swordfish12345?swordfish12345", None),
        (r#"http://h/a --json '{"user": {"pin": "swordfish"}, "list": ["swordfish"]}'"#, None),
        (r#"http://h/a --json '{"query": "mutation { login(p: \"swordfish\") }"}'"#, None),
        (r#"http://h/a -H 'Content-Type: text/xml' -d '<a b="swordfish"><p>swordfish</p></a>'"#, None),
        ("http://h/a/swordfish -H 'Authorization: Basic YW5uOnN3b3JkZmlzaA=='", Some(Credential::Basic)),
        ("http://ann:swordfish@h/a/swordfish", Some(Credential::Basic)),
        ("http://h/a/swordfish -u swordfish:X", Some(Credential::Basic)),
        (
            r#"http://h/a/swordfish -H 'Authorization: Token token="swordfish"'"#,
            Some(Credential::Header("Authorization".into())),
        ),
        ("http://h/a/swordfish -H 'Content-Type: text/xml' -d '<a><Password>swordfish</Password></a>'", None),
        ("http://h/a -H 'Content-Type: application/json; token=swordfish' -d '{}'", None),
        ("'http://h/(S(swordfish))/a.aspx'", None),
        (r#"http://h/a --json '{"query": "query ($token: ID = \"swordfish\") { a(b: $token) }"}'"#, None),
        ("--unknown swordfish http://h/a -F p=swordfish", None),
    ] {
        let draft = drafted(Format::Curl, &format!("curl {options}"));
        assert!(!format!("{draft:?}").contains("swordfish"), "{draft:?}");
        assert_eq!(draft.credential, credential, "{options}");
    }
}

const COLLECTION: &str = r#"
    info: {name: Depot}
    auth: {type: apikey, apikey: [{key: key, value: X-Key}, {key: value, value: '{{k}}'}]}
    variable: [{key: base, value: 'https://{{host}}/api/'}, {key: host, value: depot.example}, {key: k, value: swordfish}]
    item:
      - name: Crates
        item:
          - name: Get a crate
            request:
              description: Try it with the key swordfish.
              header: [{key: Accept, value: application/json}, {key: X-Site, value: '{{site}}'}, {key: X-Old, disabled: true}]
              url:
                raw: '{{base}}/crates/:id?full=true'
                variable: [{key: id, value: '7', description: Its number.}]
                query: [{key: full, value: 'true', description: 'All of it [required]'}, {key: limit, value: '5', disabled: true}]
          - name: Add crate
            request:
              method: POST
              url: '{{base}}/crates'
              body: {mode: raw, raw: "{\"url\": \"http://a\", // where\n \"count\": {{n}}, /* kg */ \"size\": {\"w\": 1}}"}
      - name: Search
        request:
          method: POST
          url: '{{base}}/graphql'
          body: {mode: graphql, graphql: {query: 'query Find($q: String) { crates(q: $q) { id } }', variables: '{"q": "a"}'}}
      - {name: Elsewhere, request: 'https://other.example/a'}
      - {name: Copy, request: {method: TRACE, url: '{{base}}/a'}}"#;

#[test]
fn drafts_a_postman_collection() {
    let draft = drafted(Format::Postman, COLLECTION);
    let expected = r#"
        - name: get_a_crate
          description: Try it with the key …
          request: {method: GET, path: "/api/crates/{id}", headers: {Accept: application/json}}
          arguments:
            - {name: id, in: path, description: Its number.}
            - {name: full, in: query, type: boolean, required: true, description: All of it}
            - {name: limit, in: query, type: integer}
            - {name: X-Site, in: header}
        - name: add_crate
          description: Add crate
          request: {method: POST, path: /api/crates}
          arguments:
            - {name: url, in: body}
            - {name: count, in: body, type: any}
            - {name: size, in: body, type: object, schema: {properties: {w: {type: number}}}}
        - name: search
          description: Search
          request:
            method: POST
            path: /api/graphql
            body: '{query: "query Find($q: String) { crates(q: $q) { id } }", variables: ($args | with_entries(select(.key | IN("q"))))}'
          effect: read
          arguments: [{name: q, in: none}]
          response: {errorWhen: ".errors? | select(length > 0)"}"#;
    assert_eq!(Value::from(draft.tools), yaml(expected));
    assert_eq!(draft.origin.unwrap().as_str(), "https://depot.example/");
    assert_eq!(draft.credential, Some(Credential::Header("X-Key".into())));
    assert!(
        draft.notes[0].contains("https://other.example are left out")
            && draft.notes[1].starts_with("copy is left out")
    );
}

fn har() -> String {
    let entry = |method: &str, url: &str, answer: &str| {
        let headers =
            json!([{"name": ":authority", "value": "shop"}, {"name": "sec-fetch-mode", "value": "cors"}]);
        json!({"request": {"method": method, "url": url, "headers": headers}, "response": {"content": {"mimeType": answer}}})
    };
    let mut entries = vec![
        entry("POST", "https://stats.example/collect", "text/plain"),
        entry("GET", "https://shop.example/", "text/html"),
        entry("GET", "https://shop.example/app.js?v=1", ""),
        entry("GET", "https://shop.example/logo", "image/png"),
        entry("OPTIONS", "https://shop.example/orders/1", ""),
        entry("GET", "https://shop.example/orders/1?a=1", "application/json"),
        entry("GET", "https://shop.example/orders/2?b=1", "application/json"),
        entry("POST", "https://shop.example/rpc", "application/json"),
        entry("POST", "https://shop.example/rpc", "application/json"),
    ];
    entries[7]["request"]["postData"] =
        json!({"mimeType": "application/json", "text": r#"{"method": "stop", "id": 1}"#});
    entries[8]["request"]["postData"] = json!({"mimeType": "multipart/form-data; boundary=x", "params": [{"name": "scan", "fileName": "a.pdf"}]});
    json!({"log": {"entries": entries}}).to_string()
}

#[test]
fn keeps_a_har_files_calls_and_joins_those_that_are_alike() {
    assert_eq!(
        summaries(&drafted(Format::Har, &format!("\u{feff}{}", har()))),
        [
            "get: GET / ()",
            "get_orders_order_id: GET /orders/{order_id} (order_id path, a query, b query)",
            "post_rpc_stop: POST /rpc (method body, id body)",
            "post_rpc: POST /rpc (scan body)",
        ]
    );
    let chosen = draft(Format::Har, har().as_bytes(), Some("stats.example")).unwrap();
    assert_eq!(summaries(&chosen), ["post_collect: POST /collect ()"]);
}

/// An entry of a HAR file. `answer` is a page, or else where it redirects to.
fn visit(line: &str, form: &str, answer: &str) -> Value {
    let (method, path) = line.split_once(' ').unwrap();
    let posted = json!({"mimeType": "application/x-www-form-urlencoded", "text": form});
    let response = match answer.starts_with('<') {
        true => json!({"status": 200, "content": {"mimeType": "text/html", "text": answer}}),
        false => json!({"status": 302, "headers": [{"name": "Location", "value": answer}]}),
    };
    json!({"request": {"method": method, "url": format!("http://h{path}"), "postData": posted}, "response": response})
}

fn of_visits(visits: &[Value]) -> Draft {
    drafted(Format::Har, &json!({"log": {"entries": visits}}).to_string())
}

const NOTE_FORM: &str =
    "<form action=/notes><input type=hidden name=csrf value=abcdefgh><input name=text></form>";

#[test]
fn a_token_is_never_fetched_by_a_get_that_writes() {
    let draft = of_visits(&[
        visit("GET /notes", "", NOTE_FORM),
        visit("GET /notes?action=clear", "", NOTE_FORM),
        visit("POST /notes", "csrf=abcdefgh&text=a", "/notes/7"),
    ]);
    assert_eq!(draft.tools[1]["effect"], "destructive");
    assert_eq!(draft.tools[2]["steps"][0]["request"]["path"], "/notes");
    assert_eq!(draft.tools[2]["arguments"], json!([{"name": "text"}]));
}

#[test]
fn a_redirect_proves_a_write_only_if_a_refusal_would_go_elsewhere() {
    for (location, is_proof) in
        [("/notes/7", true), ("/notes?saved=yes", true), ("/notes", false), ("/a?error=1", false)]
    {
        let response = &of_visits(&[visit("POST /notes", "text=a", location)]).tools[0]["response"];
        assert_eq!(response.get("acceptStatus").is_some(), is_proof, "{location}");
        assert!(response["errorWhen"].is_string());
    }
}

#[test]
fn a_redirect_to_a_new_record_may_have_another_number() {
    let tools = of_visits(&[visit("POST /issue", "text=a", "/issue1")]).tools;
    assert!(tools[0]["response"]["errorWhen"].as_str().unwrap().contains("(/issue[0-9]+)"), "{tools:?}");
}

#[test]
fn a_message_that_a_page_always_has_is_no_error() {
    let form = "<form><input name=city><p class=invalid-feedback>Name a city.</form>";
    let refused = format!("{form}<p class=alert-danger>No such city.");
    for (answer, expected) in [(form, "length > 1"), (&*refused, "length > 1"), ("<p>Saved", "length > 0")] {
        let tools = of_visits(&[visit("GET /me", "", form), visit("POST /me", "city=a", answer)]).tools;
        assert!(tools[1]["response"]["errorWhen"].as_str().unwrap().contains(expected), "{tools:?}");
    }
}

#[test]
fn a_login_on_the_home_page_knows_a_refusal_and_an_ended_session() {
    let form = "<form action=/><input name=user><input type=password name=password></form>";
    let draft = of_visits(&[
        visit("GET /", "", form),
        visit("POST /", "action=login&user=ann&password=swordfish", "/?message=Welcome"),
        visit("GET /issues", "", "<p>"),
        visit("GET /?action=logout", "", "/issues"),
        visit("GET /issues", "", form),
    ]);
    let settings = draft.login.unwrap().settings;
    assert!(settings["expiredWhen"].as_str().unwrap().contains("form:has([name=user])"), "{settings}");
    assert!(settings["steps"][1]["response"]["errorWhen"].as_str().unwrap().contains("error|fail"));
}

#[test]
fn reads_postmans_escapes_and_the_variable_that_holds_an_action() {
    let collection = r#"
        variable: [{key: act, value: delete}]
        item: [{request: {url: {raw: 'http://h/a', query: [{key: '%24top', value: '5'}, {key: action, value: '{{act}}'}]}}}]"#;
    let draft = drafted(Format::Postman, collection);
    assert_eq!(draft.tools[0]["request"]["path"], "/a?action=delete");
    assert_eq!(draft.tools[0]["arguments"][0]["as"], "$top");
}

#[test]
fn graphql_is_recognized_in_a_batch_and_in_an_upload() {
    let commands = r#"
        curl h/api --json '[{"query": "{ crates }"}, {"query": "mutation { deleteCrates }"}]'
        curl h/api -F 'operations={"query": "mutation Scan($f: Upload) { scan(f: $f) }"}' -F 0=@a.pdf
        curl h/graphql.json --json @query.json"#;
    let tools = drafted(Format::Curl, commands).tools;
    let names = ["post_api_crates", "post_api_deleteCrates", "post_api_Scan", "post_graphql_json"];
    assert_eq!(Vec::from_iter(tools.iter().map(|it| &it["name"])), names);
    assert!(tools.iter().all(|it| it["response"]["errorWhen"] == super::graphql::ERRORS), "{tools:?}");
}

#[test]
fn says_when_a_field_was_not_recorded_in_utf8() {
    assert!(drafted(Format::Curl, "curl h/a?name=caf%E9").notes[0].contains("not in UTF-8"));
}

#[test]
fn two_forms_that_are_posted_to_one_url_are_two_tools() {
    let page = "<form><input name=city></form><form><input name=email></form>";
    let visits =
        [visit("GET /me", "", page), visit("POST /me", "city=a", page), visit("POST /me", "email=a", page)];
    let tools = of_visits(&visits).tools;
    assert_eq!(Vec::from_iter(tools[1..].iter().map(|it| &it["arguments"][0]["name"])), ["city", "email"]);
}

#[test]
fn drafts_a_login_whose_page_has_no_such_name() {
    let form = "<form><input name=user><input type=password name=word><input type=checkbox name=stay></form>";
    let draft = of_visits(&[
        visit("GET /admin/", "", form),
        visit("POST /admin/", "user=ann&word=swordfish", "/admin/home"),
        visit("GET /admin/home", "", "<p>"),
    ]);
    assert_eq!(summaries(&draft), ["get_admin_home: GET /admin/home ()"]);
    let login = draft.login.unwrap();
    let sent = "[{name: user, in: body, value: '\"ann\"'}, {name: word, in: body, value: $secrets.word}]";
    assert_eq!(login.settings["steps"][1]["arguments"], yaml(sent));
    assert!(
        login.settings["expiredWhen"].as_str().unwrap().contains("form:has([name=user]):has([name=word])")
    );
}

#[test]
fn a_password_that_is_a_word_of_the_path_leaves_the_path_alone() {
    let login = visit("POST /admin/login", "user=ann&password=admin", "/admin/");
    assert_eq!(
        summaries(&of_visits(&[login, visit("GET /admin/", "", "<p>")])),
        ["get_admin: GET /admin/ ()"]
    );
}

#[test]
fn a_login_copies_its_user_name_and_no_other_text() {
    let login = visit("POST /login", "user_name=ann&password=swordfish&user_pin=4711", "/home");
    let login = of_visits(&[login, visit("GET /home", "", "<p>")]).login.unwrap();
    assert_eq!(login.secrets, ["password", "user_pin"]);
}

#[test]
fn a_form_that_adds_a_user_is_no_login() {
    let form = "<form><input name=user><input type=password name=password></form>";
    let draft = of_visits(&[
        visit("GET /users/add", "", form),
        visit("POST /users/add", "user=a&password=swordfish", "/users"),
    ]);
    assert!(draft.login.is_none() && draft.tools.len() == 2, "{draft:?}");
}

#[test]
fn a_public_forms_token_gets_a_session_for_its_cookie() {
    let mut page = visit("GET /notes", "", NOTE_FORM);
    page["response"]["cookies"] = json!([{"name": "sid", "value": "swordfish"}]);
    let draft = of_visits(&[page, visit("POST /notes", "csrf=abcdefgh&text=a", "/notes/7")]);
    assert_eq!(
        draft.login.unwrap().settings,
        yaml("steps: [{name: page, request: {method: GET, path: /notes}}]")
    );
}

#[test]
fn folds_the_accents_of_a_title() {
    let collection = "item: [{name: Créer un dépôt à Łódź, request: 'http://h/a'}]";
    assert_eq!(drafted(Format::Postman, collection).tools[0]["name"], "creer_un_depot_a_lodz");
}

#[test]
fn says_why_a_recording_is_of_no_use() {
    for (format, text, expected) in [
        (Format::Postman, r#"{"requests": []}"#, "not a Postman collection"),
        (Format::Har, "{", "line"),
        (Format::Har, "", "not a HAR file"),
        (Format::Har, r#"{"log": {"entries": []}}"#, "none of its requests gives a tool"),
        (Format::Curl, "wget a", "no curl command"),
        (Format::Curl, "curl 'a", "quotes is not closed"),
        (Format::Curl, "curl a\ncurl -s", "command number 2 has no URL"),
    ] {
        let error = draft(format, text.as_bytes(), None).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_recording_gives_tools_with_names_of_their_own(
        edits in prop::collection::vec((any::<Index>(), "[{}/\\\\\"'$:?&=é ;^#*@-]{1,2}"), 1..4),
    ) {
        let curl = r#"curl -XPUT "http://h/a/1/${B}?c=d" -H 'E: f' -d $'{"g": [1]}'; curl -F a=@b h/a"#;
        let keyed = r#"curl "h/A(B='c''d',E=1)/f-2:g;h=3" --json '{"query": "query I($j: K) { l(m: \"n\") }"}'"#;
        let login = visit("POST /login", "password=swordfish", "/notes?a=b");
        let visits = [login, visit("GET /notes", "", NOTE_FORM), visit("POST /notes", "csrf=abcdefgh&text=a", "/7")];
        let pages = json!({"log": {"entries": visits}}).to_string();
        let others = [(Format::Postman, COLLECTION), (Format::Curl, curl), (Format::Curl, keyed)];
        for (format, text) in others.into_iter().chain([(Format::Har, &*har()), (Format::Har, &*pages)]) {
            let mut pieces: Vec<String> = text.chars().map(String::from).collect();
            edits.iter().for_each(|(place, junk)| place.get_mut(&mut pieces).clone_from(junk));
            let tools = draft(format, pieces.concat().as_bytes(), None).map(|it| it.tools).unwrap_or_default();
            let names: std::collections::HashSet<_> = tools.iter().map(|tool| &tool["name"]).collect();
            prop_assert_eq!(names.len(), tools.len());
        }
    }
}

#[test]
fn a_harmless_word_elsewhere_in_a_name_does_not_hide_a_credential() {
    for name in ["issuer_secret", "project_access_token", "X-PagerDuty-Token", "next-auth.session-token"] {
        assert!(super::is_sensitive(name), "{name}");
    }
    for name in ["nextPageToken", "Idempotency-Key", "issueIdOrKey", "assessment"] {
        assert!(!super::is_sensitive(name), "{name}");
    }
}
