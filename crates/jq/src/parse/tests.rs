use outrigger_testing::seeded;
use proptest::{collection::vec, prelude::*, sample::select};

use super::{MAX_DEPTH, Reader, value};
use crate::print::to_json;

/// Few keys, so that objects often start alike. Some look like the text around a key.
const KEYS: &str = r#""a" "b" "ab" "" "é" "a\"" "\u0061" "a\\" "a\":1,\"b" "longer-than-fits-in-a-value""#;

const SCALARS: &str = r#"null true false 0 1 -7 0.0 -0.0 0.05 -12.50 1e+3 1.5e-7 99999999999999.9
    9007199254740993 123456789012345678901234567890 "" "a" "],\"" "\n" "\ud83d\ude00"
    "twenty-two-bytes-of-it" "twenty-two-bytes-and-é""#;

fn documents() -> impl Strategy<Value = String> {
    let one_of = |words: &'static str| select(Vec::from_iter(words.split_whitespace()));
    one_of(SCALARS).prop_map(String::from).prop_recursive(4, 60, 6, move |inner| {
        let member = (one_of(KEYS), select(&[":", ":", ":", " :\n"][..]), inner.clone());
        let member = member.prop_map(|(key, colon, value)| [key, colon, &value].concat());
        prop_oneof![
            vec(inner, 0..6).prop_map(|items| format!("[{}]", items.join(","))),
            vec(member.clone(), 0..4).prop_map(|members| format!("{{{}}}", members.join(","))),
            // Records that have fewer and more members than the one before.
            (vec(member, 4), vec(0..=4usize, 2..6)).prop_map(|(members, counts)| {
                let records = counts.iter().map(|count| format!("{{{}}}", members[..*count].join(",")));
                format!("[{}]", Vec::from_iter(records).join(", "))
            }),
        ]
    })
}

fn reads_as_serde_does(json: &str) -> Result<(), TestCaseError> {
    // serde_json writes both, so that escapes are spelled alike.
    let respell = |json: &str| serde_json::from_str::<serde_json::Value>(json).ok().map(|it| it.to_string());
    let ours = value(json).ok().map(|value| respell(&to_json(&value).unwrap()).unwrap());
    // The integer `-0` is read as 0.
    let [ours, theirs] = [ours, respell(json)].map(|it| it.map(|json| json.replace("-0", "0")));
    prop_assert_eq!(ours, theirs, "{}", json);
    Ok(())
}

#[test]
fn any_document_is_read_as_serde_reads_it() {
    seeded(2000).run(&documents(), |json| reads_as_serde_does(&json)).unwrap();
}

#[test]
fn a_damaged_document_is_refused_if_serde_refuses_it() {
    let damage = select(&["", "\"", "\\", ",", ":", "[", "]", "{", "}", "0", "-", ".", "e", "é"][..]);
    let cases = (documents(), any::<prop::sample::Index>(), 0..3usize, damage);
    let checked = seeded(4000).run(&cases, |(json, at, length, damage)| {
        // Control characters in strings are the business of `json::compact`, which every answer has passed.
        let mut json = json.replace('\n', " ");
        let start = json.floor_char_boundary(at.index(json.len()));
        json.replace_range(start..json.ceil_char_boundary(start + length), damage);
        reads_as_serde_does(&json)
    });
    checked.unwrap();
}

#[test]
fn a_key_is_not_mistaken_for_two_members() {
    reads_as_serde_does(r#"[{"a\":1,\"b":2},{"a":1,"b":2}]"#).unwrap();
}

#[test]
fn a_record_is_read_the_same_after_any_other() {
    let is_same = |first: &str, second: &str| {
        let mut reader = Reader::default();
        reader.read(first).unwrap();
        assert_eq!(reader.read(second).unwrap().to_string(), value(second).unwrap().to_string());
        Ok(())
    };
    is_same(r#"{"a\":1,\"b":2}"#, r#"{"a":1,"b":2}"#).unwrap();
    seeded(500).run(&(documents(), documents()), |(first, second)| is_same(&first, &second)).unwrap();
}

#[test]
fn depth_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(value(&nested(MAX_DEPTH)).is_ok());
    assert!(value(&nested(MAX_DEPTH + 1)).is_err());
}
