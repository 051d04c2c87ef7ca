use super::*;

#[test]
fn writes_the_order_and_the_namespaces_of_the_schema() {
    let offer = imported(SHOP);
    let arguments = json!({
        "price": {"#text": 1.5, "@currency": "EUR"},
        "size": ["L", "S"],
        "Session": "7",
        "buyer": {"name": "<a> & \"b\"", "@id": 3},
    });
    let request = request(&offer, arguments).unwrap();
    assert_eq!(&*request.target, "/soap");
    assert_eq!(request.headers["soapaction"], "\"urn:shop#order\"");
    assert_eq!(request.headers[CONTENT_TYPE], "text/xml; charset=utf-8");
    assert_eq!(
        request.body,
        concat!(
            r#"<?xml version="1.0" encoding="UTF-8"?>"#,
            r#"<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/" xmlns:ns1="urn:shop" "#,
            r#"xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">"#,
            r#"<soap:Header><ns1:Session>7</ns1:Session></soap:Header><soap:Body><ns1:order>"#,
            r#"<ns1:buyer id="3"><name>&lt;a&gt; &amp; &quot;b&quot;</name></ns1:buyer>"#,
            r#"<ns1:note xsi:nil="true"></ns1:note><ns1:size>L</ns1:size><ns1:size>S</ns1:size>"#,
            r#"<ns1:price currency="EUR">1.5</ns1:price></ns1:order></soap:Body></soap:Envelope>"#,
        )
    );
}

#[test]
fn shows_the_types_as_a_schema() {
    let tool = imported(SHOP).tools[0].definition();
    assert_eq!(tool["description"], "MODIFIES: Places an order.");
    let arguments = &tool["inputSchema"]["properties"];
    assert_eq!(arguments["size"], json!({"type": "array", "items": {"type": "string", "enum": ["S", "L"]}}));
    assert_eq!(arguments["buyer"]["required"], json!(["name"]));
    assert_eq!(arguments["buyer"]["properties"]["@xsi:type"]["enum"], json!(["Party", "Firm"]));
    assert_eq!(arguments["free"]["description"], "Part of a choice among: price, free.");
}

#[test]
fn names_a_subtype() {
    let buyer = json!({"@xsi:type": "Firm", "owner": {"name": "b"}, "name": "a"});
    let text = sent(&imported(SHOP), json!({"buyer": buyer}));
    let expected = r#"<ns1:buyer xsi:type="ns2:Firm"><name>a</name><owner><name>b</name></owner>"#;
    assert!(text.contains(expected), "{text}");
}

#[test]
fn refuses_what_the_types_do_not_allow() {
    let offer = imported(SHOP);
    let firm = |owner| json!({"@xsi:type": "Firm", "name": "a", "owner": owner});
    let deep = (0..62).fold(json!({"name": "a"}), |owner, _| firm(owner));
    for (arguments, expected) in [
        (json!({"size": ["XL"]}), "size"),
        (json!({"note": "a\u{0}"}), "note: its value contains '\\0', which XML cannot carry"),
        (json!({"buyer": {"name": "a", "owner": {}}}), "buyer: \"owner\" is not one of its fields"),
        (json!({"buyer": firm(json!({}))}), "buyer.owner: name is required"),
        (json!({"buyer": firm(json!({"name": {"b": 1}}))}), "buyer.owner.name: its value must be a string"),
        (json!({"buyer": deep}), "nest more than 60 deep"),
    ] {
        assert_fails(request(&offer, arguments), expected);
    }
}

#[test]
fn soap_1_2_has_its_action_in_the_media_type() {
    let offer = imported(SHOP.replace("wsdl/soap/", "wsdl/soap12/").replace("#order", "#ö"));
    let request = request(&offer, json!({})).unwrap();
    let expected = r#"application/soap+xml; charset=utf-8; action="urn:shop#%C3%B6""#;
    assert_eq!(request.headers[CONTENT_TYPE], expected);
    assert!(!request.headers.contains_key("soapaction"));
    assert!(str::from_utf8(&request.body).unwrap().contains("http://www.w3.org/2003/05/soap-envelope"));
}

#[test]
fn an_override_chooses_the_media_type() {
    let offer = try_import(SHOP, "include: [{}], overrides: {'*': {contentType: text/xml}}").unwrap();
    assert_eq!(request(&offer, json!({})).unwrap().headers[CONTENT_TYPE], "text/xml");
}

#[test]
fn rpc_wraps_its_parts_and_the_encoding_names_their_types() {
    let arguments = json!({"items": [{"count": 2}], "shelf": "A"});
    assert_eq!(
        sent(&imported(ENCODED), arguments.clone()),
        concat!(
            r#"<soap:Body><ns1:order soap:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/">"#,
            r#"<shelf xsi:type="xsd:string">A</shelf><items xsi:type="ns4:Items" ns5:arrayType="ns4:Item[1]">"#,
            r#"<item xsi:type="ns4:Item"><count xsi:type="xsd:int">2</count></item></items></ns1:order></soap:Body>"#,
        )
    );
    assert_eq!(
        sent(&imported(ENCODED.replace("\"encoded\"", "\"literal\"")), arguments),
        "<soap:Body><ns1:order><shelf>A</shelf><items><item><count>2</count></item></items></ns1:order></soap:Body>"
    );
}

#[test]
fn adds_addressing_where_the_binding_asks_for_it() {
    let asks = "<UsingAddressing xmlns='http://www.w3.org/2006/05/addressing/wsdl'/><soap:binding";
    let text = sent(&imported(SHOP.replace("<soap:binding", asks)), json!({}));
    let start = "<soap:Header><ns1:Action>urn:shop#order</ns1:Action><ns1:MessageID>urn:uuid:";
    assert!(text.starts_with(start), "{text}");
    assert!(text.contains("<ns1:To>http://shop.example/soap</ns1:To>"), "{text}");
}

#[test]
fn any_type_takes_arrays_and_objects_in_the_encoding() {
    let offer = imported(ENCODED.replace(r#""items" type="s:Items""#, r#""items" type="x:anyType""#));
    let text = sent(&offer, json!({"shelf": "A", "items": ["a", null, {"ids": [2]}]}));
    let expected = concat!(
        r#"<items xsi:type="ns4:Array" ns4:arrayType="xsd:anyType[3]"><item xsi:type="xsd:string">a</item>"#,
        r#"<item xsi:nil="true"></item><item xsi:type="ns4:Struct">"#,
        r#"<ids xsi:type="ns4:Array" ns4:arrayType="xsd:anyType[1]"><item xsi:type="xsd:long">2</item></ids>"#,
        "</item></items>",
    );
    assert!(text.contains(expected), "{text}");
}
