use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::budget::OverBudget;

fn matches(pattern: &str, dialect: Dialect, text: &str) -> bool {
    let pattern = Pattern::new(pattern, dialect).unwrap_or_else(|why| panic!("{pattern}: {why}"));
    pattern.matches(text, &mut Budget::default()).unwrap()
}

#[test]
fn accepts_what_the_services_language_would() {
    for (pattern, good, bad) in [
        (r"^[\w.@+-]+$", "zoë", "zo ë"),
        (r"^[\w.@+-]+\Z", "李雷", "a\nb"),
        (r"^\W$", "ë", "e"),
        (r"^\d+$", "١٢", "1a"),
        (r"^\S+$", "a\u{a0}b", "a b"),
        (r"^a$", "a\n", "a\n\n"),
        (r"\A(?P<y>\d\d)-(?P=y)\z", "26-26", "26-27"),
        (r"^(?'y'a|b)\k<y>$", "bb", "ab"),
        (r"^\p{Alnum}+\p{Punct}\p{XDigit}$", "a1$f", "a1$g"),
        (r"^\p{L}[\p{L}\p{N} _-]{0,99}$", "Zoë 2", "2 Zoë"),
        (r"(?i)^[^a]é(?-i:x)$", "BÉx", "AÉx"),
        (r"^\Qa.b\E\d*+(?>c|cd)$", "a.b1c", "a.b1cd"),
        ("^(?>a+?)ab$", "aab", "aaab"),
        ("^(?:a{1,3}?b?){2}+a$", "aaa", "aaaa"),
        (r"^(?=(a+?))\1ab$", "aab", "aaab"),
        ("(?x) ^ a {,2} # a comment\n b $", "aab", "aaab"),
        (r"^[\w-.]+(?<!\.{2})\:$", "a-b.:", "a..:"),
        (r"^[\u0020-\uD7FF\uD800\uDC00-\uDBFF\uDFFF]*$", "a😀", "\t"),
        (r"^(?:[a-z]|%[0-9A-F]{2}){1,2048}$", "a%2F", "a%2"),
    ] {
        assert!(matches(pattern, Dialect::Any, good) && !matches(pattern, Dialect::Any, bad), "{pattern}");
    }
    assert!(!matches(r"^\w+$", Dialect::Ecma, "zoë") && !matches("^a$", Dialect::Ecma, "a\n"));
}

#[test]
fn work_without_backtracking_is_charged_too() {
    let pattern = Pattern::new("^(?:(?=.*x).)*$", Dialect::Ecma).unwrap();
    let text = |length| "a".repeat(length) + "x";
    assert_eq!(pattern.matches(&text(100_000), &mut Budget::default()), Err(OverBudget));

    // The budget is shared, so texts that each fit in it can exceed it together.
    let mut budget = Budget::default();
    assert_eq!(pattern.matches(&text(1000), &mut budget), Ok(true));
    assert!((0..100).any(|_| pattern.matches(&text(1000), &mut budget).is_err()));
}

#[test]
fn does_not_guess_where_languages_disagree() {
    for pattern in [
        "[a-z&&[^b]]",
        "[a-z-[aeiou]]",
        "[[:alpha:]]",
        "[]a]",
        r"\p{IsGreek}",
        r"\p{InGreek}",
        r"\h",
        "(?(1)a|b)",
    ] {
        assert!(!is_readable(pattern, Dialect::Any), "{pattern}");
    }
}

#[test]
fn writes_portable_syntax_or_nothing() {
    for (pattern, expected) in [
        (r"^(?=.*\d)[\w.@+-]{8,}?$", Some(r"^(?=.*\d)[\w.@+-]{8,}?$")),
        (r"\A(?P<y>\d{,4})(?<m>a)\Z", Some(r"^(\d{0,4})(a)$")),
        (r"^[\w-.]\-\_\/{a}\e", Some(r"^[\w\-.]-_\/\{a\}\u001b")),
        (r"\p{L}", None),
        ("(?i)a", None),
        ("a++", None),
        ("(?<=a+)b", None),
        ("[😀-😎]", None),
        ("[a-", None),
    ] {
        assert_eq!(portable(pattern, Dialect::Any).as_deref(), expected, "{pattern}");
    }
}

fn pattern() -> impl Strategy<Value = String> {
    let atoms = vec![
        "a", "b", ".", r"\d", r"\W", r"\s", "[ab]", "[^a1]", "é", r"\p{L}", "^", "$", "(?<=a)", "(?<!b1)", "",
    ];
    select(atoms).prop_map(String::from).prop_recursive(4, 16, 3, |inner| {
        let counts = select(vec!["*", "+", "?", "*?", "{2}", "{1,3}", "{2,}"]);
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("({a}|{b})")),
            (inner.clone(), counts.clone()).prop_map(|(a, count)| format!("(?:a{a}){count}")),
            (inner.clone(), counts).prop_map(|(a, count)| format!("(?:{a}|.){count}")),
            ("[=!]", inner).prop_map(|(sign, a)| format!("(?{sign}{a})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(300) })]

    #[test]
    fn agrees_with_the_jsonschema_crate(pattern in pattern(), texts in prop::collection::vec("[ab1é \n]{0,6}", 16)) {
        for pattern in [format!("^{pattern}$"), pattern] {
            let theirs = jsonschema::validator_for(&json!({"pattern": pattern}));
            prop_assume!(theirs.is_ok());
            for text in &texts {
                let expected = theirs.as_ref().unwrap().is_valid(&json!(text));
                prop_assert_eq!(matches(&pattern, Dialect::Ecma, text), expected, "{} {:?}", pattern, text);
            }
        }
    }

    #[test]
    fn no_text_makes_the_parser_or_the_matcher_panic(
        patterns in prop::collection::vec(r"[()\[\]{}\\|?*+^$<>=!:,é0-2aPpkQExu-]{0,10}", 50),
    ) {
        for pattern in patterns.iter().filter_map(|it| Pattern::new(it, Dialect::Ecma).ok()) {
            prop_assert!(pattern.matches("aé1", &mut Budget::default()).is_ok());
            let portable = portable(pattern.as_str(), Dialect::Ecma);
            prop_assert!(portable.is_none_or(|it| is_readable(&it, Dialect::Ecma)), "{}", pattern.as_str());
        }
    }
}
