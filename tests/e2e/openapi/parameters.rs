use super::*;

#[tokio::test]
async fn writes_each_style_as_openapi_shows_it() {
    let (list, object) = (json!(["a b", "c,d"]), json!({"x": 1, "y": "&"}));
    let table = [
        ("in: query", &list, "/0?v=a%20b&v=c%2Cd"),
        ("in: query, explode: false", &list, "/1?v=a%20b,c%2Cd"),
        ("in: query", &object, "/2?x=1&y=%26"),
        ("in: query, style: form, explode: false", &object, "/3?v=x,1,y,%26"),
        ("in: query, style: spaceDelimited", &json!([1, 2]), "/4?v=1%202"),
        ("in: query, style: pipeDelimited", &json!([1, 2]), "/5?v=1%7C2"),
        ("in: query, style: pipeDelimited, explode: true", &json!([1, 2]), "/6?v=1&v=2"),
        ("in: query, style: deepObject, explode: true", &object, "/7?v%5Bx%5D=1&v%5By%5D=%26"),
        ("in: query, content: {application/json: {}}", &json!({"x": 1}), "/8?v=%7B%22x%22%3A1%7D"),
        ("in: path", &list, "/9/a%20b,c%2Cd"),
        ("in: path, explode: true", &object, "/10/x=1,y=%26"),
        ("in: path, style: label, explode: true", &json!([1, 2]), "/11/.1.2"),
        ("in: path, style: matrix", &json!([1, 2]), "/12/;v=1,2"),
        ("in: path, style: matrix, explode: true", &json!([1, 2]), "/13/;v=1;v=2"),
    ];
    let path = |(index, (parameter, ..)): (usize, &(&str, _, _))| {
        let end = if parameter.contains("path") { "/{v}" } else { "" };
        format!(
            "  /{index}{end}: {{get: {{operationId: t{index}, parameters: [{{name: v, {parameter}}}]}}}}\n"
        )
    };
    let served =
        serve(&format!("openapi: 3.0.3\npaths:\n{}", String::from_iter(table.iter().enumerate().map(path))))
            .await;
    for (index, (parameter, value, expected)) in table.into_iter().enumerate() {
        assert_eq!(
            sent(&served, &format!("t{index}"), json!({"v": value})).await.target,
            expected,
            "{parameter}"
        );
    }
}

#[tokio::test]
async fn writes_each_collection_format() {
    let served = serve(
        "
        swagger: '2.0'
        basePath: /v1
        host: elsewhere.invalid
        paths:
          /a/{ids}:
            get:
              operationId: get
              parameters:
                - &list {name: plain, in: query, type: array, items: {type: integer}}
                - {<<: *list, name: csv, collectionFormat: csv}
                - {<<: *list, name: ssv, collectionFormat: ssv}
                - {<<: *list, name: tsv, collectionFormat: tsv}
                - {<<: *list, name: pipes, collectionFormat: pipes}
                - {<<: *list, name: multi, collectionFormat: multi}
                - {<<: *list, name: ids, in: path}
                - {<<: *list, name: X-Ids, in: header, collectionFormat: pipes}",
    )
    .await;
    let names = ["plain", "csv", "ssv", "tsv", "pipes", "multi", "ids", "X-Ids"];
    let seen = sent(&served, "get", names.iter().map(|name| (*name, json!([1, 2]))).collect()).await;
    assert_eq!(seen.target, "/v1/a/1,2?plain=1,2&csv=1,2&ssv=1%202&tsv=1%092&pipes=1%7C2&multi=1&multi=2");
    assert_eq!(seen.header("x-ids"), Some("1|2"));
}

#[tokio::test]
async fn sends_path_level_parameters_and_aliases_under_their_own_names() {
    let served = serve(
        "
        openapi: 3.0.3
        paths:
          /calls/{id}.json:
            parameters: [{name: id, in: path, schema: {type: integer}}, {name: region, in: cookie}]
            get:
              parameters:
                - {name: StartTime<, in: query}
                - {name: id, in: query}
                - {name: limit, in: query, schema: {default: 20}}",
    )
    .await;
    let arguments = json!({"id": 7, "id_query": 8, "StartTime_lt": "noon", "region": "eu"});
    let seen = sent(&served, "get_calls_id_json", arguments).await;
    assert_eq!(
        (&*seen.target, seen.header("cookie")),
        ("/calls/7.json?StartTime%3C=noon&id=8", Some("region=eu"))
    );
}

#[tokio::test]
async fn never_asks_the_model_for_what_the_connection_supplies() {
    let document = "
        openapi: 3.0.3
        servers: [{url: 'https://elsewhere.invalid/ignored'}]
        paths:
          /a:
            get:
              parameters:
                - {name: api_key, in: query, required: true}
                - {name: x-tenant, in: header, required: true}
                - {name: Authorization, in: header, required: true}
                - {name: q, in: query}";
    let upstream = Upstream::ok().await;
    let settings = format!(
        "upstream:
          url: {}/v2
          headers: [{{name: X-Tenant, value: retail}}]
          auth: {{apiKey: {{in: query, name: api_key, secretRef: {{name: api, key: key}}}}}}",
        upstream.url
    );
    let spec = importing(document, &settings) + &secret("api", &[("key", "sesame-123456")]);
    let sidecar = Sidecar::start(&upstream, &spec).await;
    assert_eq!(sidecar.tools().await[0]["inputSchema"]["properties"], json!({"q": {}}));
    assert_contains(sidecar.call("get_a", json!({"api_key": "mine"})).await.failure(), "is not an argument");

    sidecar.call("get_a", json!({})).await.text();
    let seen = upstream.last();
    assert_eq!((&*seen.target, seen.header("x-tenant")), ("/v2/a?api_key=sesame-123456", Some("retail")));
}
