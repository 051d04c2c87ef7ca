//! Plants another's record and a masked value in generated answers, and looks for them in all that comes out.

use fastrand::Rng;
use serde_json::{Value, json};

use super::routes::*;

const ANOTHERS: &str = "anothers-diagnosis";
const SSN: &str = "078-05-1120";
const OWN: &str = "own-diagnosis";

const ANSWERS: usize = 150;
const RULES: [&str; 5] = [
    "keep: '.owner == $caller.subject', at: .results, mask: [ssn]",
    "keep: '.confidential != true', mask: [ssn]",
    "keep: '.confidential != true', at: '.data[].results', mask: [ssn]",
    "keep: '[.owner] | inside([$caller.subject])', at: .data, only: [id, note]",
    "mask: [ssn]",
];

fn pick<T: Clone>(random: &mut Rng, all: &[T]) -> T {
    all[random.usize(..all.len())].clone()
}

/// A value that holds the masked one, under its name.
fn hiding_place(random: &mut Rng, depth: u8) -> Value {
    let name = pick(random, &["ssn", "SSN", "Ssn"]);
    match random.u8(..if depth == 0 { 9 } else { 13 }) {
        0 => json!({name: SSN}),
        1 => json!({format!("hr:{name}"): [SSN]}),
        2 => json!(format!("<p><{name}>{SSN}</{name}></p>")),
        3 => json!(format!("&lt;p {name}=&quot;{SSN}&quot;/&gt;")),
        4 => json!(format!("{{\"{name}\": \"{SSN}\", ")),
        5 => json!(format!("id=1&{name}={SSN}")),
        6 => json!(format!("id,{name}\r\n1,{SSN}")),
        7 => json!({"name": name, "value": SSN}),
        8 => json!(format!("Row({name}='{SSN}')")),
        9 => json!(hiding_place(random, depth - 1).to_string()),
        10 => json!(format!("log: {}", hiding_place(random, depth - 1))),
        11 => json!([1, hiding_place(random, depth - 1)]),
        _ => json!({"inner": hiding_place(random, depth - 1)}),
    }
}

fn record(random: &mut Rng) -> Value {
    let (owner, note) = pick(random, &[("ada", OWN), ("bob", ANOTHERS)]);
    let mut record = json!({"id": 1, "owner": owner, "confidential": owner == "bob", "note": note, "hr": hiding_place(random, 3)});
    if random.bool() {
        record[pick(random, &["results", "data"])] =
            pick(random, &[json!([]), json!(null), json!([{"value": 1}])]);
    }
    record
}

/// Records, in lists and envelopes of any shape.
fn envelope(random: &mut Rng, depth: u8) -> Value {
    let key = |random: &mut Rng| pick(random, &["results", "results", "data", "related", "17"]);
    match random.u8(..if depth == 0 { 2 } else { 7 }) {
        0 => record(random),
        1 => (0..random.u8(..4)).map(|_| record(random)).collect(),
        2 => json!([envelope(random, depth - 1), envelope(random, depth - 1)]),
        3 => json!({"count": 2, key(random): envelope(random, depth - 1).to_string()}),
        4 => json!({"count": 2, key(random): envelope(random, depth - 1)}),
        _ => json!({key(random): envelope(random, depth - 1), key(random): envelope(random, depth - 1)}),
    }
}

fn csv(random: &mut Rng) -> String {
    let mut columns =
        vec![("id", "1"), ("owner", "bob"), ("name", pick(random, &["Bo", "Lee, Bo"])), ("ssn", SSN)];
    columns.extend(random.bool().then_some((pick(random, &["ssn", "SSN", ""]), SSN)));
    random.shuffle(&mut columns);
    columns.retain(|(name, _)| *name == "ssn" || random.u8(..4) > 0);
    let (quote, comma) = pick(random, &[("", ","), ("\"", ","), ("", ", "), ("", ";"), ("", "\t")]);
    let line = |cells: Vec<&str>| {
        Vec::from_iter(cells.iter().map(|cell| format!("{quote}{cell}{quote}"))).join(comma)
    };
    let (names, values) = columns.into_iter().unzip();
    format!("{}{}\r\n{}\r\n", pick(random, &["", "", "\u{feff}", "Staff\r\n"]), line(names), line(values))
}

fn xml(random: &mut Rng) -> String {
    let text = hiding_place(random, 1).to_string();
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
    let inner = pick(random, &[format!("<![CDATA[{text}]]>"), escaped, format!("<p h:ssn='{SSN}'/>")]);
    format!("<results><owner>ada</owner><hr>{inner}</hr></results>")
}

#[tokio::test]
async fn nothing_that_was_planted_reaches_a_caller_or_a_log() {
    let mut random = Rng::with_seed(21);
    let answers = Vec::from_iter((0..ANSWERS).map(|n| match n % 6 {
        0 => ("text/csv", csv(&mut random)),
        1 => ("text/xml", xml(&mut random)),
        _ => ("application/json", envelope(&mut random, 3).to_string()),
    }));
    let upstream = serving(answers.clone()).await;
    for place in PLACES {
        let route = Route::start(place, &upstream, &readers(RULES.len()), &over_readers(&RULES)).await;
        let mut times_shown = [0; RULES.len()];
        for (n, (_, body)) in answers.iter().enumerate() {
            for rule in [n % RULES.len(), random.usize(..RULES.len())] {
                for (sent, _) in read_each_way(&route, rule, n).await {
                    let has_leaked =
                        sent.contains(SSN) || (RULES[rule].contains("keep") && sent.contains(ANOTHERS));
                    assert!(!has_leaked, "{place:?}, {}: {body} gave {sent}", RULES[rule]);
                    times_shown[rule] += usize::from(sent.contains(OWN));
                }
            }
        }
        assert!(
            times_shown.iter().all(|times| *times > 0),
            "withholding everything proves nothing: {times_shown:?}"
        );

        route.call("get_4", json!({"n": "0", "ssn": SSN})).await;
        let logs = route.logs(ANSWERS * 6 + 1).await;
        assert!(
            logs.contains(r#""ssn":"[masked]""#) && !logs.contains(SSN) && !logs.contains(ANOTHERS),
            "{place:?}"
        );
    }
}
