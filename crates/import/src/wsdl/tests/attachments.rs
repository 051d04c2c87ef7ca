use super::*;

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

const RELATED: &str = "multipart/related; type=text/xml; \tboundary=b";
const SLIP: &str = "Content-Id: <slip@shop>\r\n\r\nhi";

fn document() -> String {
    let types = "<x:simpleType name='swaRef'><x:restriction base='x:anyURI'/></x:simpleType>
        <x:complexType name='Link'><x:attribute name='href'/></x:complexType>";
    let fields = "<x:element name='slip' type='x:base64Binary'/><x:element name='scan' type='s:swaRef'/>
        <x:element name='link' type='s:Link'/>";
    shop_with(types, fields)
}

fn answer(content: &str) -> String {
    envelope(&format!("<orderResponse>{content}</orderResponse>"))
}

fn multipart(content: &str, parts: &[&str]) -> String {
    let parts = String::from_iter(parts.iter().map(|part| format!("--b\r\n{part}\r\n")));
    format!("--b\r\nContent-Type: text/xml\r\n\r\n{}\r\n{parts}--b--\r\n", answer(content))
}

fn attached(content: &str, parts: &[&str]) -> Result<Value, String> {
    let text = result(&imported(document()), RELATED, multipart(content, parts))?;
    Ok(serde_json::from_str(&text).unwrap())
}

#[test]
fn an_attachment_takes_the_place_of_its_reference() {
    for (key, content) in [
        ("slip", "<slip href='cid:slip@shop'/>"),
        ("slip", "<slip href='CID:slip%40shop'/>"),
        ("slip", "<slip href='slip@shop'/>"),
        ("slip", "<slip>cid:slip@shop</slip>"),
        ("scan", "<scan> cid:slip@shop </scan>"),
        ("other", "<other href='cid:slip@shop'/>"),
    ] {
        assert_eq!(attached(content, &[SLIP]).unwrap(), json!({key: "aGk=", "id": []}), "{content}");
        assert_fails(attached(content, &[]), "refers to a part that it does not have");
        assert_fails(result(&imported(document()), "text/xml", answer(content)), "does not have");
        assert_fails(attached(content, &[SLIP, SLIP]), "several attachments named");
    }
    let located = "Content-Location: slip.txt\r\n\r\nhi";
    assert_eq!(attached("<slip href='slip.txt'/>", &[located]).unwrap()["slip"], "aGk=");
}

#[test]
fn text_that_looks_like_a_reference_stays_text() {
    let value = attached("<code>cid:7</code><link href='#top'/>", &[]).unwrap();
    assert_eq!(value, json!({"code": "cid:7", "link": {"@href": "#top"}, "id": []}));
}

#[test]
fn a_fault_is_shown_even_if_its_attachment_is_missing() {
    let fault = "<e:Fault><faultstring>Closed</faultstring><detail href='cid:log'/></e:Fault>";
    assert_fails(read(SHOP, fault), r#"SOAP Fault: {"faultstring":"Closed""#);
}

#[test]
fn decodes_a_part() {
    let slip = |rest: &str| attached("<slip href='cid:a'/>", &[&format!("Content-Id:\r\n <a>\r\n{rest}")]);
    for (rest, expected) in [
        ("Content-Transfer-Encoding: BASE64\r\n\r\naG\r\nk=", "aGk="),
        ("Content-Transfer-Encoding: quoted-printable\r\n\r\n=68=\r\ni", "aGk="),
        ("\r\n--by\r\n", "LS1ieQ0K"),
        ("\r\n", ""),
    ] {
        assert_eq!(slip(rest).unwrap()["slip"], expected, "{rest}");
    }
    assert_fails(slip("Content-Transfer-Encoding: x-uue\r\n\r\nhi"), "cannot be decoded as \"x-uue\"");
}

#[test]
fn shows_the_attachments_that_nothing_refers_to() {
    let value = attached("", &["Content-Id: <a>\r\nContent-Type: text/plain\r\n\r\nhi"]).unwrap();
    let attachment = json!({"id": "a", "contentType": "text/plain", "base64": "aGk="});
    assert_eq!(value, json!({"id": [], "#attachments": [attachment]}));
}

#[test]
fn refuses_parts_that_are_cut_short_or_multiply() {
    let whole = multipart("<slip href='cid:slip@shop'/>", &[SLIP]);
    assert_fails(result(&imported(document()), RELATED, &whole[..whole.len() - 10]), "cut short");
    assert_fails(attached("", &[SLIP; 1000]), "more than 1000 parts");
    let large = SLIP.to_owned() + &"x".repeat(100_000);
    assert_fails(attached(&"<slip href='cid:slip@shop'/>".repeat(100), &[&large]), "expands to more than");
}

#[test]
fn reads_dime_records() {
    let record = |flags: u8, id: &str, data: &str| {
        let padded = |text: &str| [text.as_bytes(), &[0; 3][..text.len().wrapping_neg() % 4]].concat();
        let head = [8 | flags, 0, 0, 0, 0, id.len() as u8, 0, 0];
        [&head[..], &(data.len() as u32).to_be_bytes(), &padded(id), &padded(data)].concat()
    };
    let body = [record(4, "", &answer("<slip href='a'/>")), record(1, "a", "h"), record(2, "", "i")].concat();
    let read = |body: &[u8]| result(&imported(document()), "application/dime", body);
    assert_eq!(read(&body).unwrap(), r#"{"slip":"aGk=","id":[]}"#);
    assert_fails(read(&body[..body.len() - 1]), "cut short");
}

#[test]
fn a_binding_may_declare_an_attachment() {
    let bound = |message: &str, direction: &str| {
        let mime = "<m:multipartRelated xmlns:m='http://schemas.xmlsoap.org/wsdl/mime/'>
            <m:part><soap:body use='literal'/></m:part><m:part><m:content part='file'/></m:part>
            </m:multipartRelated>";
        let message = format!(r#"<message name="{message}">"#);
        SHOP.replace(&message, &format!("{message}<part name='file' type='x:base64Binary'/>"))
            .replace(&format!(r#"<{direction}><soap:body use="literal"/>"#), &format!("<{direction}>{mime}"))
    };
    let text = result(&imported(bound("out", "output")), RELATED, multipart("<id>1</id>", &[SLIP])).unwrap();
    assert_eq!(text, r##"{"id":[1],"#attachments":[{"id":"slip@shop","contentType":"","base64":"aGk="}]}"##);
    let without = |content| with_notices(&imported(bound("out", "output")), "text/xml", answer(content));
    let lack = "lacks an attachment that the WSDL document declares: file";
    assert_eq!(without("<id>1</id>").unwrap(), (r#"{"id":[1]}"#.into(), vec![format!("The answer {lack}.")]));
    assert_fails(without(""), lack);
    let reason = &imported(bound("in", "input")).skipped[0].reason;
    assert_eq!(reason, "it sends MIME attachments, which are not supported");
}
