use std::collections::HashMap;

use super::*;
use crate::wsdl::bundle::{Bundle, from_config_map};

/// [`SHOP`] with its first schema in another file, and that file.
fn split(location: &str) -> (String, String) {
    let (start, end) = (SHOP.find("<x:schema").unwrap(), SHOP.find("</x:schema>").unwrap() + 11);
    let rest = SHOP
        .replace(&SHOP[start..end], "")
        .replace("<x:import ", &format!("<x:import schemaLocation='{location}' "));
    let namespaces = "<x:schema xmlns:x='http://www.w3.org/2001/XMLSchema' xmlns:c='urn:common'";
    (rest, SHOP[start..end].replace("<x:schema", namespaces))
}

#[test]
fn nothing_is_offered_until_it_is_selected() {
    let offer = try_import(SHOP, "").unwrap();
    assert!(offer.tools.is_empty());
    assert!(offer.warnings[0].message.ends_with("name those to offer in include"), "{:?}", offer.warnings);
    for filter in ["{operationIds: [order]}", "{tags: [shop]}", "{paths: ['/Shop/*']}"] {
        assert_eq!(try_import(SHOP, &format!("include: [{filter}]")).unwrap().tools.len(), 1, "{filter}");
    }
}

#[test]
fn every_encoding_reads_the_same() {
    let text = SHOP.replace("Places", "Déposé");
    let utf16 = format!("\u{feff}{}", text.replace("UTF-8", "UTF-16"));
    for bytes in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        encoding_rs::WINDOWS_1252.encode(&text.replace("UTF-8", "ISO-8859-1")).0.into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let bundled = from_config_map("a", |_| Some(&bytes)).unwrap();
        for document in [&bytes, &bundled] {
            assert_eq!(imported(document).tools[0].definition(), imported(&text).tools[0].definition());
        }
    }
}

#[test]
fn says_why_a_document_is_of_no_use() {
    let entity = "<!DOCTYPE d [<!ENTITY e SYSTEM 'entity.txt'>]><definitions>&e;</definitions>";
    for (document, expected) in [
        ("", "not a WSDL document"),
        ("{}", "not a WSDL document"),
        ("<!DOCTYPE html><html><p>Sign in", "not a WSDL document"),
        ("<description xmlns='http://www.w3.org/ns/wsdl'/>", "WSDL 2.0"),
        ("<definitions/>", "binds no operation"),
        (&SHOP[..500], "not valid XML at byte"),
        (entity, "the entity &e; is not one of XML's own"),
        (&"<definitions>".repeat(200), "nest more than 100 deep"),
    ] {
        assert_fails(try_import(document, ""), expected);
    }
    let expected = "spec.wsdl: the document has no SOAP port named \"mian\"; it has: main";
    assert_fails(try_import(SHOP, "port: mian"), expected);
}

#[test]
fn skips_an_operation_whose_types_are_not_known() {
    for (document, expected) in [
        (split("common.xsd").0, r#"the type "Party" of "urn:common" is not in the document"#),
        (SHOP.replace(r#"base="x:string""#, r#"base="c:Size""#), "one of its types is derived from itself"),
    ] {
        assert_eq!(imported(document).skipped[0].reason, expected);
    }
    assert!(imported(split("common.xsd").0).warnings[0].message.contains("imports \"common.xsd\""));
}

#[test]
fn imports_are_wanted_only_from_the_origin_of_the_document() {
    for (location, expected) in [
        ("../common.xsd", Some("http://127.0.0.1:1/common.xsd")),
        ("http://shop.example/soap?xsd=1", Some("http://127.0.0.1:1/soap?xsd=1")),
        ("http://other.example/common.xsd", None),
        ("//other.example/common.xsd", None),
        ("file:///common.xsd", None),
    ] {
        let mut bundle = Bundle::new("http://127.0.0.1:1/a/b?wsdl".parse().unwrap());
        bundle.add(Some(split(location).0.as_bytes())).unwrap();
        assert_eq!(bundle.wanted().map(url::Url::as_str), expected, "{location}");
    }
}

#[test]
fn the_other_keys_of_a_config_map_are_its_imports() {
    let whole = imported(SHOP).tools[0].definition();
    for location in ["types/common.xsd", "http://other.example/common.xsd", "Shop.svc?xsd=common"] {
        let (document, common) = split(location);
        let keys = HashMap::from([("shop.wsdl", document), ("common.xsd", common)]);
        let bundle = from_config_map("shop.wsdl", |key| keys.get(key).map(String::as_bytes)).unwrap();
        assert_eq!(imported(bundle).tools[0].definition(), whole, "{location}");
    }
}

#[test]
fn an_included_schema_takes_on_the_namespace() {
    let (document, common) = split("outer.xsd");
    let inner = common.replace(r#" targetNamespace="urn:common""#, "").replace("\"c:", "\"");
    let outer = "<schema targetNamespace='urn:common'><include schemaLocation='inner.xsd'/>\
        <include schemaLocation='outer.xsd'/></schema>";
    let keys = HashMap::from([("a", &*document), ("outer.xsd", outer), ("inner.xsd", &inner)]);
    let bundle = from_config_map("a", |key| keys.get(key).map(|text| text.as_bytes())).unwrap();
    assert_eq!(imported(bundle).tools[0].definition(), imported(SHOP).tools[0].definition());
}

#[test]
fn groups_that_multiply_are_refused() {
    let group = |n: usize| {
        format!(
            "<x:group name='g{n}'><x:sequence><x:group ref='s:g{0}'/><x:group ref='s:g{0}'/></x:sequence></x:group>",
            n + 1
        )
    };
    let groups = String::from_iter((0..25).map(group)) + "<x:group name='g25'/><x:import ";
    let document =
        SHOP.replace("<x:import ", &groups).replace("<x:choice>", "<x:group ref='s:g0'/><x:choice>");
    assert_fails(try_import(document, ""), "too large");
}
