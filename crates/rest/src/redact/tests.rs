use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

use super::*;

fn hiding(secret: &str) -> Redactor {
    Redactor::default().with(&Secret::new(secret))
}

#[test]
fn finds_a_credential_however_it_is_spelt() {
    let cases: [(&str, &[&str]); 5] = [
        (
            "a/b \"c&d\n",
            &[
                "a/b \"c&d",
                r#"a/b \"c&d"#,
                r#"a\/b \"c\u0026d"#,
                r#"a\\/b \\\"c&d"#,
                "a/b &quot;c&amp;d",
                "a&#x2F;b &#34;c&amp;amp;d",
                "a%2Fb%20%22c%26d",
                "a%2fb+%22c&d",
                "YS9iICJjJmQ",
            ],
        ),
        ("k+y/z=1", &["k%2by%2fz%3d1", "k%2By/z=1", "k+y\\/z%3D1", "%6b+y/z=1", "k%252By%252Fz%253D1"]),
        ("sig=a%2Bb&se=1", &["sig=a%2Bb\\u0026se=1", "sig%3Da%252Bb%26se%3D1", "sig=a+b&se=1"]),
        ("zoë😀\\n", &["zo%C3%ab😀%5Cn", r"zo\u00eb\ud83d\ude00\\n"]),
        ("ab>cd?ef", &["YWI%2BY2Q%2FZWY"]),
    ];
    for (secret, spellings) in cases {
        for spelling in spellings {
            let clean = hiding(secret).display(format!("<{spelling}> x{spelling}x"));
            assert_eq!(clean, "<[redacted]> x[redacted]x", "{spelling}");
        }
    }
}

#[test]
fn a_common_word_or_number_counts_only_where_it_stands_alone() {
    for (secret, text, expected) in [
        ("admin", "is_admin administrator sysadmin", "is_admin administrator sysadmin"),
        (
            "admin",
            "admin:admin Bearer%20admin a\\nadmin.",
            "[redacted]:[redacted] Bearer%20[redacted] a\\n[redacted].",
        ),
        ("123456", "91234567 0.123456 123456.5 pin=123456.", "91234567 0.123456 123456.5 pin=[redacted]."),
    ] {
        assert_eq!(hiding(secret).display(text), expected);
    }
}

#[test]
fn json_keeps_its_fields_and_numbers_as_text_and_as_a_value() {
    for (secret, given, expected) in [
        (
            "admin",
            json!({"is_admin": true, "admin-panel": 1, "password": "admin"}),
            json!({"is_admin": true, "admin-panel": 1, "password": "[redacted]"}),
        ),
        (
            "123456",
            json!([91234567, -123456, 1.123456, 123456]),
            json!([91234567, -123456, 1.123456, "[redacted]"]),
        ),
        ("s3cret-key", json!({"for s3cret-key": 1, "b": 2}), json!({"for [redacted]": 1, "b": 2})),
        ("true", json!([true, "true"]), json!([true, "[redacted]"])),
        ("1234567890123456", json!([-1234567890123456_i64]), json!(["[redacted]"])),
    ] {
        assert_eq!(hiding(secret).display(&given), expected.to_string());
        let mut value = given;
        hiding(secret).value(&mut value);
        assert_eq!(value.to_string(), expected.to_string());
    }
}

#[test]
fn cuts_no_json_escape_in_two_and_spares_no_credential_for_the_sake_of_json() {
    assert_eq!(hiding("n0tes-key").display(r#"["a\n0tes-key"]"#), r#"["a[redacted]"]"#);
    assert_eq!(hiding(r#"{"k":"v1"}"#).display(r#"[{"k":"v1"}]"#), "[[redacted]]");
}

#[test]
fn removes_overlapping_credentials_whole_and_loses_no_field() {
    let redactor = hiding("token").with(&Secret::new("token-and-more")).with(&Secret::new("more-2"));
    let mut value = json!({"seen": ["token-and-more-2"], "token": 1, "more-2": 2});
    redactor.value(&mut value);
    assert_eq!(value, json!({"seen": ["[redacted]"], "[redacted]": 1, "[redacted] 2": 2}));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Config::default() })]

    #[test]
    fn valid_json_stays_valid(
        secret in r"[nu01%&;\\]{4,7}",
        noise in prop::array::uniform2(r#"[nu01%&;\\"\n\x01é]{0,6}"#),
        number in 0..100_000u32,
    ) {
        let text = json!({&noise[0]: [number, format!("{}{secret}{}", noise[0], noise[1]), secret]});
        let clean: Value = serde_json::from_str(&hiding(&secret).display(text)).unwrap();
        let last = clean.as_object().unwrap().values().next().unwrap()[2].as_str().unwrap();
        prop_assert!(last.contains(REDACTED), "{last}");
    }

    #[test]
    fn any_mix_of_escapes_is_found(characters in prop::collection::vec((r#"[a-z0-9+/="<é]"#, 0..5), 16..24)) {
        let secret: String = characters.iter().map(|(text, _)| text.as_str()).collect();
        let spell = |(text, way): &(String, i32)| match (way, text.chars().next().unwrap() as u32) {
            (0, _) => text.bytes().map(|byte| format!("%{byte:02x}")).collect(),
            (1, code) => format!("\\u{code:04X}"),
            (2, code) => format!("&#{code};"),
            _ => text.clone(),
        };
        let spelt: String = characters.iter().map(spell).collect();
        prop_assert_eq!(hiding(&secret).display(format!("-{spelt}-")), "-[redacted]-");
    }
}
