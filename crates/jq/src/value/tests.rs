use indexmap::IndexMap;
use outrigger_testing::seeded;
use proptest::{collection::vec, prelude::*};

use super::{Number, Object, Text, Value};
use crate::{parse, print::to_json};

/// Strings that differ late, around the lengths of a prefix and of an inline string.
const STRINGS: &str = "(a{14}|a{20})?[ab\\x00é]{0,4}";

#[test]
fn text_behaves_as_a_string() {
    let checked = seeded(2000).run(&(STRINGS, STRINGS), |(a, b)| {
        let both = format!("{a}{b}");
        for text in [a.as_str().into(), a.clone().into(), Text::from(&*both).part(0..a.len())] {
            prop_assert_eq!(text == b.as_str().into(), a == b);
            prop_assert_eq!(text.cmp(&b.as_str().into()), a.cmp(&b));
            let mut longer = text.clone();
            longer.append(&b);
            prop_assert_eq!(longer, both.as_str().into());
            prop_assert_eq!(text.as_str(), &a);
        }
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn a_decimal_keeps_its_value_and_its_spelling() {
    let checked = seeded(4000).run(&"-?(0|[1-9][0-9]{0,15})\\.(0|[0-9]{1,16})", |literal| {
        let number = Number::parse(&literal);
        prop_assert_eq!(number.float().to_bits(), literal.parse::<f64>()?.to_bits());
        prop_assert_eq!((-number.clone()).float().to_bits(), (-number.float()).to_bits());
        prop_assert_eq!(to_json(&Value::Number(number))?, literal);
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn an_object_behaves_as_an_ordered_map() {
    let checked = seeded(300).run(&vec("[a-f]{1,2}", 0..60), |keys| {
        let members = || keys.iter().map(|key| Text::from(&**key)).zip((0usize..).map(Value::from));
        let (object, map) = (Object::from_iter(members()), IndexMap::<_, _>::from_iter(members()));
        let mut copy = object.clone();
        *copy.entry(&"new".into()) = true.into();
        prop_assert!(object.iter().eq(&map) && copy.len() == map.len() + 1);
        prop_assert!(map.iter().all(|(key, value)| object.get(key) == Some(value)));
        prop_assert_eq!(object.get(&"new".into()), None);
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn values_compare_as_those_of_jaq() {
    let json = r#"[null, false, true, -1e400, -2.5, -0.0, 0, 0.0, 1, 1.0, 1.10, 1.1, 9007199254740993, 1e30,
        100000000000000000000, "", "a", "é", [], [null], [1, 2], [1.0, 3], {}, {"b":1,"a":2}, {"b":2,"a":1},
        {"b":1,"a":2.0}, {"a":2,"b":1}, {"a":1,"c":0}, {"a":3}]"#;
    let ours = parse::value(json).unwrap();
    let jaq_json::Val::Arr(theirs) = jaq_json::read::parse_single(json.as_bytes()).unwrap() else { panic!() };
    let pairs = || ours.items().unwrap().iter().zip(theirs.iter());
    for ((a, jaq_a), (b, jaq_b)) in pairs().flat_map(|a| pairs().map(move |b| (a, b))) {
        assert_eq!((a.cmp(b), a == b), (jaq_a.cmp(jaq_b), jaq_a == jaq_b), "{a} and {b}");
    }
}
