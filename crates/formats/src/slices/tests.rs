use serde_json::{Value, json};

use super::*;
use crate::{csv, json, xml};

/// Asserts that the slices have the items of the whole in order, and each has the rest of the whole.
#[track_caller]
fn assert_same_as_whole(text: &str, list: fn(&str) -> Option<LongList<'_>>, read: fn(&str) -> String) {
    for bytes in [1, 40, 100, 10_000] {
        let list = list(text).unwrap();
        let pointer = String::from_iter(list.path.iter().map(|key| format!("/{key}")));
        let split = |text: &str| {
            let mut envelope: Value = json::parse(&read(text)).unwrap();
            (envelope.pointer_mut(&pointer).unwrap().take().as_array().unwrap().clone(), envelope)
        };
        let ((items, envelope), slices) = (split(text), Vec::from_iter(list.slices(bytes)));
        assert_eq!(slices.len() == 1, bytes == 10_000);
        assert_eq!(Vec::from_iter(slices.iter().flat_map(|slice| split(slice).0)), items);
        assert!(slices.iter().all(|slice| split(slice).1 == envelope));
    }
}

#[test]
fn json_slices_add_up_to_the_whole() {
    let rows = Value::from_iter((0..41).map(|n| json!({"n": n, "text": "],\"}", "tags": [1, [2]]})));
    for whole in [rows.clone(), json!({"tags": [1], "d": {"rows": rows, "next": "/2"}, "count": 41})] {
        for text in [whole.to_string(), format!("\n{whole:#}\r\n")] {
            assert_same_as_whole(&text, |it| LongList::of_json(it), |it| json::compact(it).unwrap());
        }
    }
}

#[test]
fn a_fault_in_json_is_a_fault_in_a_slice() {
    for text in ["[1,2,3,4,5,]", "[1,2,,3,4,5]", "[1,2,3,4],[5]", "[1,2,3,4,5}]", r#"[1,2,3,4,"5]"#] {
        let mut slices = LongList::of_json(text).unwrap().slices(1);
        assert!(slices.any(|slice| json::compact(&slice).is_err()), "{text}");
    }
    for text in ["[1,2,3", "[ ]", r#"{"a":[1],"b":"a long text"}"#, "{}", "", r#"{"a"}"#] {
        assert!(LongList::of_json(text).is_none(), "{text}");
    }
}

#[test]
fn xml_slices_add_up_to_the_whole() {
    let row = |n| match n % 20 {
        7 => format!("<o:row id='{n}'/><note>é &amp; {n}</note><!-- </row> -->"),
        _ => format!("\n <row><line>{n}</line><line><![CDATA[</row>]]></line><row/></row>"),
    };
    let rows = String::from_iter((0..41).map(row));
    let text =
        format!("<?xml version='1.0'?><a xmlns:o='urn:o'><n>1</n><rows at='2'>{rows}</rows><n>3</n></a>");
    assert_eq!(LongList::of_xml(&text).unwrap().path, ["a", "rows", "row"]);
    assert_same_as_whole(&text, |it| LongList::of_xml(it), |it| xml::read(it).unwrap().json);
}

#[test]
fn xml_that_is_cut_short_or_linked_is_not_sliced() {
    for text in
        ["<a><b/><b/>", "<a><b/><b></a>", "<a><b/></a>", "<Envelope><b href='#1'/><b id='1'/></Envelope>"]
    {
        assert!(LongList::of_xml(text).is_none(), "{text}");
    }
}

#[test]
fn csv_slices_add_up_to_the_whole() {
    for end in ["\n", "\r\n", "\r"] {
        let rows = Vec::from_iter((0..41).map(|n| format!("{n};\"two{end}lines; \"\"é\"\"\"")));
        let text = format!("sep=;{end}Title{end}{end}id;note{end}{}", rows.join(end));
        let read = |it: &str| csv::to_json(it, None, b',', 1, &mut Vec::<String>::new()).unwrap().json;
        assert_same_as_whole(&text, |it| LongList::of_csv(it, None, b',', 1), read);
    }
}

#[test]
fn truncates_between_items() {
    let truncate = |bytes| LongList::of_json(r#"{"a":[11,2222,3],"n":3}"#).unwrap().truncate(bytes);
    assert_eq!(truncate(21), (r#"{"a":[11,2222],"n":3}"#.into(), 2, 3));
    assert_eq!(truncate(20), (r#"{"a":[11],"n":3}"#.into(), 1, 3));
    assert_eq!(truncate(1), (r#"{"a":[],"n":3}"#.into(), 0, 3));
}
