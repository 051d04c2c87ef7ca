use super::*;

#[test]
fn values_have_the_types_of_the_schema() {
    let body = "<orderResponse xmlns='urn:shop'><id>+09007199254740993</id><code>007</code><paid i:nil='true'/>\
        <price currency='EUR'>.50</price><buyer id='3' i:type='c:Firm'><name xmlns=''/></buyer><new>1</new>\
        </orderResponse>";
    assert_eq!(
        read(SHOP, body).unwrap(),
        r##"{"id":[9007199254740993],"code":"007","paid":null,"price":{"@currency":"EUR","#text":0.50},"buyer":{"@xsi:type":"Firm","@id":3,"name":""},"new":"1"}"##
    );
    let body = "<orderResponse><paid>1</paid></orderResponse>";
    assert_eq!(read(SHOP, body).unwrap(), r#"{"paid":true,"id":[]}"#);
    assert_eq!(read(SHOP, "<orderResponse><id>n/a</id></orderResponse>").unwrap(), r#"{"id":["n/a"]}"#);
}

#[test]
fn only_an_envelope_with_no_fault_is_a_success() {
    let offer = imported(SHOP);
    let fault = envelope("<e:Fault><faultstring>Sold out</faultstring></e:Fault>");
    for (content_type, body, expected) in [
        ("text/xml", &*fault, "Sold out"),
        ("text/x-odd", &fault, "Sold out"),
        ("text/xml", "", "it has no body"),
        ("text/xml", "<ok/>", "not a SOAP envelope"),
        ("application/json", "{}", "not valid XML"),
        ("text/html", "<html><title>Sign in</title></html>", "Sign in"),
        ("text/xml", &envelope("<a>"), "not valid XML"),
        ("text/xml", &envelope(&"<a/>".repeat(250_000)), "more than 250000 elements"),
    ] {
        assert_fails(result(&offer, content_type, body), expected);
    }
}

#[test]
fn reads_the_declared_encoding() {
    let body = envelope("<orderResponse><code>é</code></orderResponse>");
    let text = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{body}");
    let bytes = encoding_rs::WINDOWS_1252.encode(&text).0;
    assert_eq!(result(&imported(SHOP), "text/xml", bytes).unwrap(), r#"{"code":"é","id":[]}"#);
}

#[test]
fn a_body_without_the_answer_is_no_success() {
    for document in [SHOP, ENCODED] {
        for (body, expected) in [
            ("", "Body is empty, where <orderResponse> is expected"),
            ("<Error><code>7</code></Error>", "Body has <Error>, where <orderResponse> is expected"),
            ("<cancelResponse><return/></cancelResponse>", "Body has <cancelResponse>"),
            ("<order><return/></order>", "Body has <order>"),
            ("<Error><return/><reason>Closed</reason></Error>", "Body has <Error>"),
        ] {
            assert_fails(read(document, body), expected);
        }
    }
    let bare = SHOP.replace(r#"element="s:orderResponse""#, r#"element="s:Session""#);
    assert_eq!(read(&bare, "<Session>1</Session>").unwrap(), r#"{"Session":"1"}"#);
    assert_fails(read(&bare, ""), "Body is empty, where <Session> is expected");
    assert_fails(read(&bare, "<Error/>"), "Body has <Error>");
}

#[test]
fn an_answer_with_no_fields_still_needs_its_element() {
    let done = shop_with("<x:element name='done'><x:complexType/></x:element>", "")
        .replace(r#"element="s:orderResponse""#, r#"element="s:done""#);
    assert_eq!(read(&done, "<done/>").unwrap(), "{}");
    assert_fails(read(&done, ""), "Body is empty, where <done> is expected");
}

#[test]
fn an_untyped_answer_still_needs_a_body() {
    let offer = try_import(SHOP, "include: [{}], overrides: {'*': {response: {format: xml}}}").unwrap();
    assert_fails(result(&offer, "text/xml", ""), "it has no body, where a SOAP envelope is expected");
}

#[test]
fn an_element_beside_the_answer_gets_a_notice() {
    let notices = |body: &str| with_notices(&imported(SHOP), "text/xml", envelope(body)).unwrap().1;
    let expected = "Beside the answer, the SOAP Body has <Error>, which is not shown.";
    assert_eq!(notices("<orderResponse/><Error>Closed</Error>"), [expected]);
    assert_eq!(notices("<orderResponse><code href='#1'/></orderResponse><r id='1'>a</r>"), [""; 0]);
}

#[test]
fn the_rpc_style_may_rename_its_answer_and_an_answer_with_no_parts_may_be_empty() {
    for body in ["<out><return/></out>", "<orderResult><return/></orderResult>"] {
        assert_eq!(read(ENCODED, body).unwrap(), r#"{"return":[]}"#);
    }
    let void = SHOP.replace(r#"<part name="body" element="s:orderResponse"/>"#, "");
    assert_eq!(read(&void, "").unwrap(), "{}");
    assert_fails(read(&void, "<Error/>"), "Body has <Error>, where nothing is expected");
}

#[test]
fn reads_the_characters_that_xml_forbids() {
    let body = "<orderResponse><code>a&#x0;&#x1F;\u{b}</code></orderResponse>";
    assert_eq!(read(SHOP, body).unwrap(), r#"{"code":"a\u0000\u001f\u000b","id":[]}"#);
}

#[test]
fn an_empty_element_is_written_back_as_it_was_read() {
    let types = "<x:complexType name='Box'><x:sequence>
        <x:element name='label' type='x:string'/><x:element name='count' type='x:int'/>
        <x:element name='size' type='c:Size'/><x:element name='lid' type='x:int' nillable='true'/>
        <x:element name='day' type='x:date'/><x:any/></x:sequence></x:complexType>";
    let document = shop_with(types, "<x:element name='box' type='s:Box'/>");
    let body = "<box><label/><count/><size/><lid i:nil='1'/><day/><more/><less i:nil='1'/></box>";
    let answer = read(&document, &format!("<orderResponse>{body}</orderResponse>")).unwrap();
    let answer: Value = serde_json::from_str(&answer).unwrap();
    let text = sent(&imported(&document), json!({"box": answer["box"]}));
    let expected = "<ns1:box><ns1:label></ns1:label><ns1:count></ns1:count><ns1:size></ns1:size>\
        <ns1:lid xsi:nil=\"true\"></ns1:lid><ns1:day></ns1:day><more></more><less xsi:nil=\"true\"></less></ns1:box>";
    assert!(text.contains(expected), "{text}");
}
