use super::*;

const NAMESPACES: &str = "xmlns:n='http://www.w3.org/2003/05/soap-encoding' \
    xmlns:z='http://schemas.microsoft.com/2003/10/Serialization/' xmlns:s='urn:stock' \
    e:encodingStyle='http://schemas.xmlsoap.org/soap/encoding/'";

/// An answer with `items` in its array, `within` after that array, and `beside` after the answer.
fn items(items: &str, within: &str, beside: &str) -> Result<String, String> {
    read(
        ENCODED,
        &format!("<orderResponse {NAMESPACES}><return>{items}</return>{within}</orderResponse>{beside}"),
    )
}

#[test]
fn follows_the_references_of_each_toolkit() {
    let (two, count) = ("<a href='#1'/><a href='#1'/>", "<count>2</count>");
    for (toolkit, answer) in [
        ("Axis", items(two, "", "<r id='1'><count href='#2'/></r><r id='2'>2</r>")),
        ("Delphi", items(two, &format!("<s:Item id='1' i:type='s:Item'>{count}</s:Item>"), "")),
        ("PHP", items(&format!("<a id='1'>{count}</a><a href='#1'/>"), "", "")),
        ("PHP with 1.2", items(&format!("<a n:id='1'>{count}</a><a n:ref='#1'/>"), "", "")),
        ("SOAP 1.2", items(&format!("<a n:ref='1'/><a n:id='1'>{count}</a>"), "", "")),
        ("gSOAP", items(&format!("<a id='_1'>{count}</a><a ref='_1'/>"), "", "")),
        ("WCF", items(&format!("<a z:Id='1'>{count}</a><a z:Ref='1' i:nil='true'/>"), "", "")),
    ] {
        assert_eq!(answer.unwrap(), r#"{"return":[{"count":2},{"count":2}]}"#, "{toolkit}");
    }
}

#[test]
fn an_attribute_that_is_data_is_no_reference() {
    let types = "<x:complexType name='Node'><x:attribute name='id'/></x:complexType>
        <x:complexType name='Link'><x:complexContent><x:extension base='s:Node'>
        <x:attribute name='href'/><x:attribute name='ref'/></x:extension></x:complexContent></x:complexType>";
    let document = shop_with(types, "<x:element name='node' type='s:Node'/>");
    let link = "xmlns:s='urn:shop' i:type='s:Link'";
    for (attributes, expected) in [
        (format!("{link} ref='1'"), json!({"@xsi:type": "Link", "@ref": "1"})),
        (format!("{link} href='#top'"), json!({"@xsi:type": "Link", "@href": "#top"})),
        (format!("{link} href='/a'"), json!({"@xsi:type": "Link", "@href": "/a"})),
        ("href='/a'".into(), json!({"@href": "/a"})),
        ("rel='up' href='#1'".into(), json!({"@rel": "up", "@href": "#1"})),
    ] {
        let answer =
            read(&document, &format!("<orderResponse><other id='1'/><node {attributes}/></orderResponse>"));
        assert_eq!(
            serde_json::from_str::<Value>(&answer.unwrap()).unwrap()["node"],
            expected,
            "{attributes}"
        );
    }
}

#[test]
fn a_reference_needs_one_target() {
    for reference in ["href='#1'", "n:ref='1'", "z:Ref='1' i:nil='true'"] {
        let expected = r#"its <a> refers to the id "1", and it has no element with that id"#;
        assert_fails(items(&format!("<a {reference}/>"), "", ""), expected);
    }
    assert_fails(items("<a href='#1'/>", "", "<r id='1'/><r id='1'/>"), "several elements with that id");
}

#[test]
fn a_cycle_names_the_enclosing_object() {
    let answer = items("<a href='#1'/>", "", "<r id='1'><count>2</count><next href='#1'/></r>");
    assert_eq!(answer.unwrap(), r##"{"return":[{"count":2,"next":{"@href":"#1"},"@id":"1"}]}"##);
    assert_fails(
        items("<a href='#1'/>", "", "<r id='1' href='#2'/><r id='2' href='#1'/>"),
        "more than 60 deep",
    );
}

#[test]
fn references_cannot_multiply_or_nest_without_end() {
    let doubling = |n: usize| format!("<r id='{n}'><a href='#{0}'/><b href='#{0}'/></r>", n + 1);
    let beside = String::from_iter((0..40).map(doubling)) + "<r id='40'/>";
    assert_fails(items("<a href='#0'/>", "", &beside), "expands to more than 10 times its size");
    let link = |n: usize| format!("<r id='{n}'><next href='#{}'/></r>", n + 1);
    assert_fails(items("<a href='#0'/>", "", &String::from_iter((0..99).map(link))), "more than 60 deep");
}
