use outrigger_testing::seeded;
use proptest::{collection::vec, prelude::*, sample::select};

use super::*;

/// Every sequence of up to four tokens in brackets, around the end of a block.
#[test]
fn the_vector_code_knows_the_grammar() {
    const TOKENS: [&str; 8] = ["{", "}", "[", "]", ",", ":", "\"a\"", "1"];
    let mut valid = 0;
    for length in 0..=4 {
        for number in 0..TOKENS.len().pow(length) {
            let inner: String = (0..length).map(|place| TOKENS[number >> (3 * place) & 7]).collect();
            let padding = " ".repeat(55 + number % 9);
            for (open, close) in [("[", "]"), ("{", "}"), ("{\"k\":", "}")] {
                let text = format!("{open}{padding}{inner}{close}");
                assert!(implementations_agree(&text), "{text}");
                valid += usize::from(compact(&text).is_ok());
            }
        }
    }
    assert!(valid > 30, "{valid}");
}

#[test]
fn the_vector_code_knows_numbers() {
    const CHARACTERS: [char; 8] = ['0', '7', '.', '-', 'e', ',', ' ', '"'];
    for length in 1..=5 {
        for number in 0..CHARACTERS.len().pow(length) {
            let inner: String = (0..length).map(|place| CHARACTERS[number >> (3 * place) & 7]).collect();
            let text = format!("[1,{}{inner}]", " ".repeat(52 + number % 11));
            assert!(implementations_agree(&text), "{text}");
        }
    }
}

#[test]
fn the_vector_code_agrees_on_damaged_json_at_any_offset() {
    let original = r#"{"a": [1, -0.5e+3, true, null, {}, [[]], {"x":{"y":[0,"]"]}}],
        "b\u00e9\\": "x\n\ud83d\ude00 \ud83d é \\\" \/ \\u0041, and some more: {to [pass a block's end",	"c": false}"#;
    let characters: Vec<char> = original.chars().collect();
    let character =
        prop_oneof![select(characters.clone()), select(vec!['\0', '\u{c}', '\r', '\u{7f}', '😀', ';'])];
    let edits = vec((0..characters.len() - 3, proptest::option::of(character)), 0..3);
    let checked = seeded(10_000).run(&(0..130usize, edits), |(offset, edits)| {
        let mut damaged = characters.clone();
        for (at, character) in edits {
            damaged.splice(at..=at, character);
        }
        let text = format!("[{}{}]", " ".repeat(offset), String::from_iter(damaged));
        prop_assert!(implementations_agree(&text), "{text}");
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn the_vector_code_agrees_on_runs_of_escapes_and_on_depth() {
    for (offset, count) in (56..66).flat_map(|offset| (0..140).map(move |count| (offset, count))) {
        let text =
            format!("[\"{}{}\"]", "é".repeat(offset / 2) + &"a".repeat(offset % 2), "\\".repeat(count));
        assert!(implementations_agree(&text), "{text}");
        assert_eq!(compact(&text).is_ok(), count % 2 == 0);
    }
    for depth in MAX_DEPTH - 1..=MAX_DEPTH + 1 {
        assert!(implementations_agree(&("[".repeat(depth) + &"]".repeat(depth))));
    }
    for text in
        ["\"".repeat(5000), "\"\\ab".repeat(700) + "\n" + &"\"".repeat(1500), "[]]".into(), "[],[]".into()]
    {
        assert!(implementations_agree(&text), "{text}");
    }
}

#[test]
fn writes_a_tree_as_serde_does() {
    let long = "a \"quoted\" é\\\n\u{1}".repeat(40);
    let value = serde_json::json!({"a\"": [long, "", 1.50, null, [], {}, [[true]]], "b": {"text": long}});
    let mut json = Vec::new();
    write(&mut json, &value);
    assert_eq!(json, serde_json::to_vec(&value).unwrap());
}

#[test]
fn says_at_which_byte_a_mistake_is() {
    for (text, byte) in
        [("<html>", 0), ("[1,]", 3), ("{\r\n\"é\": x}", 9), ("[1] 2", 4), ("[\"a", 3), ("", 0)]
    {
        assert_eq!(compact(text), Err(Error::Syntax(byte)), "{text}");
    }
    for (text, byte) in [("[\"é\tb\"]", 4), ("[\"a\nb\"]", 3), ("[tru]", 4), (r#"["\x"]"#, 3), ("[1,\n", 4)]
    {
        assert_eq!(compact(text), Err(Error::Syntax(byte)), "{text}");
    }
    assert_eq!(compact(&"[".repeat(1_000_000)), Err(Error::TooDeep));
}
