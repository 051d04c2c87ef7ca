use indexmap::IndexMap;
use outrigger_testing::seeded;
use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json};

use super::{write::WriteError, *};

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

fn value(xml: &str) -> Value {
    serde_json::from_str(&read(xml).unwrap().json).unwrap()
}

#[test]
fn reads_elements_as_json() {
    for (xml, expected) in [
        ("<a>007</a>", json!({"a": "007"})),
        ("\r\n<?xml version='1.0'?>\r\n<!-- c -->\r\n<a>\r\n <b>1</b>\r\n</a>\r\n", json!({"a": {"b": "1"}})),
        ("<a><b>1</b><c/><b>2</b></a>", json!({"a": {"b": ["1", "2"], "c": null}})),
        (r#"<a id="1" q="&lt;&#233;">x</a>"#, json!({"a": {"@id": "1", "@q": "<é", "#text": "x"}})),
        ("<a> x &amp; y&#x21; <![CDATA[<z>]]></a>", json!({"a": " x & y! <z>"})),
        ("<a>R & D</a>", json!({"a": "R & D"})),
        ("<a>1\r\n2</a>", json!({"a": "1\n2"})),
        (r#"<n:a xmlns:n="u" xmlns="v"><n:b n:c="1"/></n:a>"#, json!({"a": {"b": {"@c": "1"}}})),
        (r#"<a xsi:nil="true"/>"#, json!({"a": null})),
        (r#"<!DOCTYPE a SYSTEM "a.dtd"><a>1</a>"#, json!({"a": "1"})),
    ] {
        assert_eq!(value(xml), expected, "{xml}");
    }
}

#[test]
fn brings_repeated_names_together() {
    let json = |xml: &str| read(xml).unwrap().json;
    assert_eq!(
        json("<a x='1' x='2'>t<b>1</b><b>2</b><c><b>3</b><d/><b>4</b></c>u<b><e/><e/></b><c/><f/></a>"),
        r##"{"a":{"@x":["1","2"],"b":["1","2",{"e":[null,null]}],"c":[{"b":["3","4"],"d":null},null],"f":null,"#text":"tu"}}"##
    );

    // Past a few names they are hashed, and one record's names must not count for the next.
    let fields: String = (0..50).map(|n| format!("<f{n}>{n}</f{n}>")).collect();
    let record = format!("<r>{fields}<f40>again</f40></r>");
    let records = &value(&format!("<a>{record}{record}</a>"))["a"]["r"];
    assert_eq!(records[0], records[1]);
    assert_eq!((&records[1]["f40"], &records[1]["f41"]), (&json!(["40", "again"]), &json!("41")));
}

/// The content of an element, and its value as a tree of maps gives it.
fn content_with_value() -> impl Strategy<Value = (String, Value)> {
    let text = r#"[x"\\]{1,3}"#.prop_map(|text| (text.clone(), Value::from(text)));
    text.prop_recursive(3, 300, 10, |content| {
        let (narrow, wide) = (vec((0..3, content.clone()), 1..6), vec((0..60, content), 40..80));
        prop_oneof![3 => narrow, 1 => wide].prop_map(|children| {
            let (mut xml, mut members) = (String::new(), IndexMap::<_, Vec<_>>::new());
            for (number, (content, value)) in children {
                xml += &format!("<e{number}>{content}</e{number}>");
                members.entry(format!("e{number}")).or_default().push(value);
            }
            let one_or_all = |mut all: Vec<Value>| if all.len() == 1 { all.remove(0) } else { all.into() };
            (xml, members.into_iter().map(|(name, values)| (name, one_or_all(values))).collect())
        })
    })
}

#[test]
fn groups_children_in_any_order_as_a_map_does() {
    let checked = seeded(200).run(&content_with_value(), |(content, value)| {
        prop_assert_eq!(read(&format!("<a>{content}</a>")).unwrap().json, json!({"a": value}).to_string());
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn finds_the_ends_of_tags() {
    for (xml, expected) in [
        (r#"<a b='>"' c="/>'">></a >"#, json!({"a": {"@b": ">\"", "@c": "/>'", "#text": ">"}})),
        ("\u{feff}<a-1\r\n>x<!-- </a-1> -->y<?p <b>?>\rz</a-1\n>", json!({"a-1": "xy\nz"})),
        ("<é:東><b /></é:東>", json!({"東": {"b": null}})),
    ] {
        assert_eq!(value(xml), expected, "{xml}");
    }
}

#[test]
fn a_tree_has_its_children_and_their_namespaces() {
    let items = "<p:i/>".repeat(1000);
    let xml =
        format!("<a xmlns='u' xmlns:p='old' xmlns:p='v'><b/><b xmlns='' xmlns:q='w'>{items}</b><b/></a>");
    let root = tree::parse(&xml, 2000).unwrap();
    let children = root.children.iter().map(|it| (&*it.name.namespace, it.children.len()));
    assert_eq!(Vec::from_iter(children), [("u", 0), ("", 1000), ("u", 0)]);
    assert_eq!(root.children[1].children[999].name, tree::Name::new("v", "i"));
}

#[test]
fn reads_the_characters_that_xml_forbids() {
    for (raw, text) in [
        ("a\0\u{1f}\u{fffe}b", "a\0\u{1f}\u{fffe}b"),
        ("a&#0;&#x1F;&#X0b;&#xFFFE;&#65535;", "a\0\u{1f}\u{b}\u{fffe}\u{ffff}"),
        ("&#xD83D;&#xDE00;&#55357;&#56832;!", "😀😀!"),
        ("&#xD83D;&#65;&#xDE00;&#x110000;&#xD83D;", "\u{fffd}A\u{fffd}\u{fffd}\u{fffd}"),
        ("R & D &amp;é&", "R & D &é&"),
    ] {
        let xml = format!("<a b='{raw}'>{raw}</a>\r\n\0\u{1a}");
        assert_eq!(value(&xml), json!({"a": {"@b": text, "#text": text}}), "{raw}");
        let root = tree::parse(&xml, 10).unwrap();
        assert_eq!((&*root.text, root.get("b")), (text, Some(text)));
    }
    assert_eq!(value("<a b='1\r\n2\t3&#10;'/>"), json!({"a": {"@b": "1 2 3\n"}}));
}

#[test]
fn names_what_is_wrong_with_a_document() {
    for (xml, expected) in [
        ("<a><b></a>", "expected `</b>`"),
        ("<a><b>", "<b> is not closed"),
        ("<a/></a>", "at byte 8: close tag `</a>` does not match"),
        ("<a><b c='></b></a>", "at byte 18: attribute value not closed"),
        ("<a/><b/>", "one root element"),
        ("oops <a/>", "one root element"),
        (r#"<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>"#, "the entity &e; is not one of XML's own"),
        (&"<a>".repeat(100_000), "nest more than 100 deep"),
        (&(0..20_000).fold("<a>".to_owned(), |xml, n| xml + &format!("<b{n}/>")), "different children"),
    ] {
        let error = read(xml).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn finds_only_a_soap_fault() {
    let fault = |xml| read(xml).unwrap().fault;
    assert_eq!(
        fault("<s:Envelope><s:Body><s:Fault><faultstring>no</faultstring></s:Fault></s:Body></s:Envelope>"),
        Some(r#"{"faultstring":"no"}"#.into())
    );
    assert_eq!(fault("<Envelope><Body><Car><Fault>brakes</Fault></Car></Body></Envelope>"), None);
    assert_eq!(fault("<Fault>brakes</Fault>"), None);
}

#[test]
fn writes_json_as_elements() {
    for (value, expected) in [
        (json!({"a": "</a>&\"]]>"}), "<a>&lt;/a&gt;&amp;&quot;]]&gt;</a>"),
        (json!({"s:a": {"b": [1, true], "@xmlns:s": "u"}}), r#"<s:a xmlns:s="u"><b>1</b><b>true</b></s:a>"#),
        (json!({"a": {"@id": "\"\n", "#text": "x"}}), r#"<a id="&quot;&#10;">x</a>"#),
        (json!({"a": {"b": null, "@unset": null, "c": "", "none": []}}), "<a><b></b><c></c></a>"),
    ] {
        assert_eq!(write(&value).unwrap(), format!("{DECLARATION}{expected}"));
    }
}

#[test]
fn refuses_what_xml_cannot_say() {
    for (value, expected) in [
        (json!("<a/>"), WriteError::Root),
        (json!({"a": 1, "b": 2}), WriteError::Root),
        (json!({"a": [1, 2]}), WriteError::Root),
        (json!({"a": {"b><c": 1}}), WriteError::Name("b><c".into())),
        (json!({"a": {"@b=\"\" c": 1}}), WriteError::Name("b=\"\" c".into())),
        (json!({"1a": 1}), WriteError::Name("1a".into())),
        (json!({"a": {"@b": {}}}), WriteError::NotText("@b".into())),
        (json!({"a": {"b": [[1]]}}), WriteError::NestedArray("b".into())),
        (json!({"a": "\0"}), WriteError::Character { name: "a".into(), character: '\0' }),
        ((0..101).fold(json!(1), |inner, _| json!({"a": inner})), WriteError::TooDeep),
    ] {
        assert_eq!(write(&value), Err(expected));
    }
}

#[test]
fn any_text_comes_back_as_it_was_written() {
    let checked = seeded(500).run(&r#"[<>&"'\]!;#\t\r\n a-cé😀]{0,20}x"#, |text| {
        let document = json!({"a": {"@b": text, "c": [text, text]}});
        prop_assert_eq!(value(&write(&document).unwrap()), document);
        Ok(())
    });
    checked.unwrap();
}
