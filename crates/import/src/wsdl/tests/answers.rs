use super::*;

fn read(document: &str, body: &str) -> Result<String, String> {
    result(&imported(document), "text/xml", envelope(body))
}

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
fn follows_the_references_of_the_encoding() {
    let body = "<orderResponse><return><a href='#1'/></return></orderResponse><r id='1'><count>2</count><next href='#1'/></r>";
    assert_eq!(read(ENCODED, body).unwrap(), r##"{"return":[{"count":2,"next":{"@href":"#1"}}]}"##);

    let level = |n: usize| format!("<r id='{n}'><a href='#{0}'/><b href='#{0}'/></r>", n + 1);
    let body =
        format!("<orderResponse><x href='#0'/></orderResponse>{}", String::from_iter((0..40).map(level)));
    assert_fails(read(ENCODED, &body), "expands to more than 10 times its size");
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
fn an_envelope_may_come_as_the_root_of_a_multipart_answer() {
    let media = r#"multipart/related; type="application/xop+xml"; boundary="uuid:1"; start="<root>""#;
    let part = |id: &str, text: &str| {
        format!("--uuid:1\r\nContent-Type: application/xop+xml\r\nContent-ID: <{id}>\r\n\r\n{text}\r\n")
    };
    let read = |parts: &[String]| result(&imported(SHOP), media, parts.concat() + "--uuid:1--\r\n");
    let answer =
        |content: &str| part("root", &envelope(&format!("<orderResponse>{content}</orderResponse>")));
    assert_eq!(read(&[answer("<id>1</id>")]).unwrap(), r#"{"id":[1]}"#);

    let include =
        "<code><x:Include xmlns:x='http://www.w3.org/2004/08/xop/include' href='cid:a%40b'/></code>";
    assert_eq!(read(&[part("a@b", "hi"), answer(include)]).unwrap(), r#"{"code":"aGk=","id":[]}"#);
    assert_fails(read(&[answer(include)]), "refers to a part that it does not have");
    let fault = envelope("<e:Fault><faultstring>No</faultstring></e:Fault>");
    assert_fails(read(&[part("root", &fault)]), "SOAP Fault");
}
