use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{MAX_BYTES, Slips, parse, read};

fn compact(bytes: impl AsRef<[u8]>) -> String {
    Value::from(parse(bytes.as_ref()).unwrap()).to_string()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    parse(bytes.as_ref()).unwrap_err().to_string()
}

#[test]
fn reads_yaml_and_json() {
    for (text, expected) in [
        ("", "[]"),
        ("# nothing\n---\n---\n~\n---\na: 1\n...\n---\nb: 2\n---\n", r#"[{"a":1},{"b":2}]"#),
        ("200: a\n1.10: b\ntrue: c\nnull: d", r#"[{"200":"a","1.10":"b","true":"c","null":"d"}]"#),
        (
            "[no, on, 007, 1_000, 1.2.3, .inf, ., 2001-01-01]",
            r#"[["no","on","007","1_000","1.2.3",".inf",".","2001-01-01"]]"#,
        ),
        ("[True, NULL, +1, .5, -5., 0x1F, 0o17, '1']", r#"[[true,null,1,0.5,-5.0,31,15,"1"]]"#),
        ("[!!str 1, !!int '2', !!binary aGk=, !!timestamp 2001-01-01]", r#"[["1",2,"aGk=","2001-01-01"]]"#),
        (
            "[123456789012345678901234567890123456789012, 0.10]",
            "[[123456789012345678901234567890123456789012,0.10]]",
        ),
        (
            "- 18446744073709551616\n- 1234567890.123456789012",
            "[[18446744073709551616,1234567890.123456789012]]",
        ),
        ("a: &x [1]\nb: *x\n&k c: *k", r#"[{"a":[1],"b":[1],"c":"c"}]"#),
        ("{\n\t\"a\":\"\\ud83d\\ude00\\/\",\n\t\"<<\": 1\n}", r#"[{"a":"😀/","<<":1}]"#),
    ] {
        assert_eq!(compact(text), expected, "{text}");
    }
}

#[test]
fn merges_keys_with_own_and_earlier_ones_winning() {
    let text = "- &a {x: 1, y: 1}\n- &b {<<: *a, y: 2, z: 2}\n- {w: 3, <<: [*b, {z: 4, w: 4, v: 4}]}";
    assert_eq!(parse(text.as_bytes()).unwrap()[0][2], json!({"w": 3, "x": 1, "y": 2, "z": 2, "v": 4}));
}

#[test]
fn reads_a_file_however_it_was_saved() {
    let clean = "a: |\n  é\n  b\n---\nc: \"d\n  e\"\n";
    let marked = format!("\u{feff}{clean}");
    for saved in [
        marked.clone().into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace("---\n", "---\n\u{feff}").into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_eq!(compact(&saved), compact(clean), "{saved:?}");
    }
}

#[test]
fn names_the_place_and_never_the_value() {
    for (text, expected) in [
        (&b"a: 1\nb: hunter\xe9"[..], "line 2: not UTF-8 text; save the file as UTF-8"),
        (b"a: 1\nb: @hunter2", "line 2, column 4: unexpected character; quote the value"),
        (
            b"a:\xc2\xa0hunter2\nb: 1",
            "line 2, column 2: not YAML; make the no-break space in line 1 a plain one",
        ),
        (b"a: 1\nb: *hunter2", "line 2, column 4: while parsing node, found unknown anchor"),
        (b"a: !hunter2 x", "line 1, column 13: unknown tag; quote a value that begins with !"),
        (b"a: hunter2\na: hunter3", "line 2, column 1: the key \"a\" is given twice"),
        (
            b"a: {{hunter2}}",
            "line 1, column 5: a key must be text or a number; quote a value that begins with a brace",
        ),
        (
            br#"{"$serde_json::private::Number": "hunter2"}"#,
            "line 1, column 2: a key begins with $serde_json::private::, which is reserved",
        ),
        (b"<<: hunter2", "line 1, column 1: << takes a mapping or a list of mappings"),
        (b"a: &a [*a]", "line 1, column 8: an alias stands inside the value that it names"),
    ] {
        assert_eq!(refusal(text), expected);
    }
}

#[test]
fn forgives_slips_on_request() {
    let documents = read("a: 1\na: !custom b", Slips::Forgive).unwrap();
    assert_eq!(documents[0].to_value(), json!({"a": "b"}));
}

#[test]
fn refuses_input_past_its_limits() {
    let chain = |links: usize, link: &str| -> String {
        let anchor = |n: usize| format!("- &a{n} [{}]\n", link.replace('*', &format!("*a{}", n - 1)));
        format!("- &a0 x\n{}", (1..links).map(anchor).collect::<String>())
    };
    for (text, expected) in [
        (chain(30, "*, *, *, *, *, *, *, *, *"), "aliases expand to more than 64 MiB"),
        (chain(200, "*"), "nested more than 128 levels deep"),
        ("[".repeat(100_000), "nested more than 128 levels deep"),
        ("- ".repeat(100_000), "nested more than 128 levels deep"),
        (" ".repeat(MAX_BYTES + 1), "larger than 64 MiB"),
    ] {
        assert!(refusal(&text).ends_with(expected), "{}", refusal(&text));
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = || prop::collection::vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let leaf = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 20, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..20).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reads_json_as_a_json_parser_does(value in any_json()) {
        let value = json!([value]);
        for text in [value.to_string(), format!("{value:#}")] {
            prop_assert_eq!(parse(text.as_bytes()).unwrap(), std::slice::from_ref(&value));
        }
    }
}

/// The expected results come from `kubectl label --local`, with each word as a value and as a key.
#[test]
fn finds_what_kubectl_reads_differently() {
    let found = |yaml: String| -> Vec<String> {
        let all = super::ambiguities(format!("kind: McpConnection\n{yaml}").as_bytes());
        all.iter().map(ToString::to_string).collect()
    };
    for (words, as_value, as_key) in [
        ("y N NO Yes on OFF 010 -010 08 00.5 1_000 1_0.5 0b11 0X1F -0x1f -.INF .NaN", 1, 1),
        ("18446744073709551615 123456789012345678901234567890", 1, 1),
        ("1e999", 1, 0),
        ("True null ~ 1.10 1.0 1e3 +1 0x1f 0o7 .5 3.14159265358979 1234567.5", 0, 1),
        ("true 0 -7 1.5 9223372036854775807 yEs nope inf nan 1:30 2001-12-14 1.2.3 _1 0x 'no' \"010\"", 0, 0),
    ] {
        for word in words.split(' ') {
            let counts = (found(format!("a: {word}")).len(), found(format!("{word}: a")).len());
            assert_eq!(counts, (as_value, as_key), "{word}");
        }
    }
    assert_eq!(
        found("a: &a {b: 010, on: !!str no}\r\nc: {b: 1, <<: *a}\r\nd: {<<: *a, b: 1}".into()),
        [
            "line 2, column 11: quote 010, which kubectl reads as 8; if that is meant, write it so",
            "line 2, column 16: quote the key on, which kubectl reads as true",
            "line 3, column 11: put << first, since kubectl lets it replace the keys above it",
        ]
    );
    let others = super::ambiguities(b"kind: Pod\nmode: 0644\n---\nstringData: {pin: 0123}\nkind: Secret");
    assert!(matches!(&others[..], [only] if only.to_string().starts_with("line 4, column 19: quote this,")));
}
