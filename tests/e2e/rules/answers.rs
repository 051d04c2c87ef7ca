//! One table of answers and what `keep`, `mask` and `only` leave of them, run along every route.

use super::routes::*;

const JSON: &str = "application/json";
const CSV: &str = "text/csv";
const XML: &str = "text/xml";

const RULES: [&str; 10] = [
    "keep: '.owner == $caller.subject', at: .results",
    "keep: '.confidential != true'",
    "keep: '.confidential != true', at: .results",
    "keep: '$caller as $c | [.owner] | inside([$c.subject])', at: '.groups[].members'",
    "keep: '.team == $caller.claims.team or .level <= 3'",
    "keep: '.metadata.labels.owner == $caller.subject', at: .items",
    "keep: 'getpath([\"confidential\"]) != true'",
    "mask: [ssn]",
    "only: [id, address.city], at: .results",
    "only: [id]",
];
const OWN: usize = 0;
const OPEN: usize = 1;
const OPEN_AT: usize = 2;
const GROUPS: usize = 3;
const MISSING: usize = 4;
const NESTED: usize = 5;
const WHOLE: usize = 6;
const MASK: usize = 7;
const ONLY_AT: usize = 8;
const ONLY: usize = 9;

/// A rule, an answer, and what is shown of it. With nothing, the call fails. No `LEAK` may get out.
#[rustfmt::skip]
const CASES: &[(usize, &str, &str, Option<&str>)] = &[
    (OWN, JSON, r#"{"owner":"bob","diagnosis":"LEAK","results":[]}"#, None),
    (OWN, JSON, r#"{"Owner":"bob","diagnosis":"LEAK","results":null}"#, None),
    (OWN, JSON, r#"{"owner":"ada","notes":[{"owner":"bob"}]}"#, Some(r#"{"owner":"ada","notes":[{"owner":"bob"}]}"#)),
    (OWN, JSON, r#"{"count":2,"results":[{"owner":"ada"},{"owner":"bob","x":"LEAK"}]}"#, Some(r#"{"count":2,"results":[{"owner":"ada"}]}"#)),
    (OWN, JSON, r#"{"results":[],"related":[{"owner":"bob","x":"LEAK"},{"x":"LEAK"},7]}"#, Some(r#"{"results":[],"related":[7]}"#)),
    (OWN, JSON, r#"{"results":[],"meta":{"n":1,"top":{"owner":"bob","x":"LEAK"}}}"#, Some(r#"{"results":[],"meta":{"n":1,"top":null}}"#)),
    (OWN, JSON, r#"{"results":[],"next":"/?owner=ada","raw":"{\"owner\":\"LEAK\"}"}"#, Some(r#"{"results":[],"next":"/?owner=ada","raw":null}"#)),
    (OWN, JSON, r#"{"rows":[{"owner":"bob","x":"LEAK"}]}"#, None),
    (OWN, CSV, "owner,x\nada,1\nbob,LEAK\n", Some(r#"[{"owner":"ada","x":"1"}]"#)),
    (OWN, CSV, "owner,x\nada,\"1\nbob,LEAK\nada,\"2\"\n", None),
    (OWN, XML, "<results><owner>bob</owner><x>LEAK</x></results>", None),
    (OPEN, JSON, r#"{"results":[{"confidential":true,"x":"LEAK"}]}"#, None),
    (OPEN, JSON, r#"{"a":{"b":[[1,{"x":"LEAK"}]]}}"#, None),
    (OPEN, JSON, r#"{"data":{"confidential":true,"x":"LEAK"}}"#, None),
    (OPEN, JSON, r#"{"d":"[{\"confidential\":true,\"x\":\"LEAK\"}]"}"#, None),
    (OPEN, JSON, r#"[{"rows":[{"confidential":true,"x":"LEAK"}]},{"lines":[{"n":1}]}]"#, Some(r#"[{"lines":[{"n":1}]}]"#)),
    (OPEN, JSON, r#"{"id":1,"tags":["[{"]}"#, Some(r#"{"id":1,"tags":["[{"]}"#)),
    (OPEN, CSV, "confidential,x\nTrue,LEAK\nfalse,1\n", Some(r#"[{"confidential":"false","x":"1"}]"#)),
    (OPEN_AT, JSON, r#"{"results":[{"confidential":true,"x":"LEAK"},{"id":1}]}"#, Some(r#"{"results":[{"id":1}]}"#)),
    (OPEN_AT, JSON, r#"{"results":{"rows":[{"confidential":true,"x":"LEAK"}]}}"#, None),
    (GROUPS, JSON, r#"{"groups":[{"owner":"bob","x":"LEAK","members":[]},{"members":[{"owner":"ada"},{"x":"LEAK"}]}]}"#, Some(r#"{"groups":[{"members":[{"owner":"ada"}]}]}"#)),
    (MISSING, JSON, r#"[{"team":null,"level":1,"x":"LEAK"},{"team":"a","x":"LEAK"},{"team":"a","level":2}]"#, Some(r#"[{"team":"a","level":2}]"#)),
    (NESTED, JSON, r#"{"metadata":{"v":1},"items":[{"metadata":{"name":"LEAK"}}]}"#, Some(r#"{"metadata":{"v":1},"items":[]}"#)),
    (WHOLE, JSON, r#"{"results":[{"confidential":true,"x":"LEAK"}]}"#, None),
    (WHOLE, JSON, r#"[{"confidential":true,"x":"LEAK"},{"id":1}]"#, Some(r#"[{"id":1}]"#)),
    (MASK, CSV, "ssn,id,ssn\nLEAK,1,LEAK\n", Some(r#"[{"ssn":"[masked]","id":"1","ssn_3":"[masked]"}]"#)),
    (MASK, CSV, "\"id\", \"ssn\"\n\"1\", \"LEAK\"\n", Some(r#"[{"id":"1","\"ssn\"":"[masked]"}]"#)),
    (MASK, CSV, "\"id\", \"Last, first\", \"ssn\"\n1, \"Ada\", \"LEAK\"\n", Some(r#"[{"id":"[masked]","\"Last":"[masked]","first\"":"[masked]"}]"#)),
    (MASK, CSV, "name,ssn,city\nAda,LEAK,Ulm\nLee, Bo,LEAK,Ulm\n", Some(r#"[{"name":"Ada","ssn":"[masked]","city":"Ulm"},{"name":"[masked]","ssn":"[masked]","city":"[masked]","column_4":"[masked]"}]"#)),
    (MASK, CSV, ",id\nLEAK,1\n", Some(r#"[{"column_1":"[masked]","id":"1"}]"#)),
    (MASK, CSV, "Staff\nssn,id\nLEAK,1\nLEAK,\n", None),
    (MASK, CSV, "id;ssn\n1;LEAK\n", None),
    (MASK, XML, "<r><id>1</id><x><![CDATA[<p><ssn>LEAK</ssn></p>]]></x></r>", Some(r#"{"r":{"id":"1","x":"[masked]"}}"#)),
    (MASK, XML, "<Envelope><Body><r><ssn href='#1'/></r><multiRef id='1'>LEAK</multiRef></Body></Envelope>", Some(r#"{"Envelope":{"Body":{"r":{"ssn":"[masked]"}}}}"#)),
    (MASK, XML, "<r><field name='SSN'>LEAK</field></r>", Some(r##"{"r":{"field":{"@name":"SSN","#text":"[masked]"}}}"##)),
    (MASK, JSON, r#"{"x":"<p ssn='LEAK'/>","y":"Ask for the SSN."}"#, Some(r#"{"x":"[masked]","y":"Ask for the SSN."}"#)),
    (MASK, JSON, r#"{"x":"{\"ssn\": \"LEAK\",","y":"{'ssn': 'LEAK'}"}"#, Some(r#"{"x":"[masked]","y":"[masked]"}"#)),
    (MASK, JSON, r#"{"columns":["id","ssn"],"rows":[[1,"LEAK"]]}"#, None),
    (ONLY_AT, JSON, r#"{"count":1,"results":[{"id":1,"tax_id":"LEAK","address":{"city":"Ulm","street":"LEAK"}}]}"#, Some(r#"{"count":1,"results":[{"id":1,"address":{"city":"Ulm"}}]}"#)),
    (ONLY_AT, JSON, r#"{"id":1,"ssn":"LEAK","results":[],"address":"LEAK"}"#, Some(r#"{"id":1,"results":[]}"#)),
    (ONLY_AT, JSON, r#"{"id":1,"address":[{"city":"Ulm","x":"LEAK"},"LEAK"]}"#, Some(r#"{"id":1,"address":[{"city":"Ulm"}]}"#)),
    (ONLY_AT, JSON, r#"{"results":[],"related":[{"id":2,"ssn":"LEAK"}]}"#, Some(r#"{"results":[],"related":[{"id":2}]}"#)),
    (ONLY_AT, CSV, "id,address.city,ssn\n1,Ulm,LEAK\n", Some(r#"[{"id":"1","address.city":"Ulm"}]"#)),
    (ONLY, CSV, "ssn,id\n1,LEAK,2\n", Some(r#"[{"id":"[masked]"}]"#)),
    (ONLY, JSON, r#"{"results":[{"id":1,"ssn":"LEAK"}]}"#, None),
    (ONLY, JSON, r#"[["LEAK"]]"#, None),
];

#[tokio::test]
async fn every_route_shows_the_same_of_each_answer() {
    let upstream =
        serving(CASES.iter().map(|(_, media, body, _)| (*media, body.to_string())).collect()).await;
    for place in PLACES {
        let route = Route::start(place, &upstream, &readers(RULES.len()), &over_readers(&RULES)).await;
        for (n, (rule, _, body, expected)) in CASES.iter().enumerate() {
            for (sent, shown) in read_each_way(&route, *rule, n).await {
                assert!(
                    shown.as_deref() == *expected && !sent.contains("LEAK"),
                    "{place:?}: {body} gave {sent}"
                );
            }
        }
    }
}

#[tokio::test]
async fn anothers_record_reads_just_like_none_at_all() {
    let upstream = serving(vec![(JSON, r#"{"owner":"bob"}"#.into())]).await;
    for place in [Place::Rest, Place::Gateway, Place::Member] {
        let route = Route::start(place, &upstream, &readers(1), &over_readers(&RULES[..1])).await;
        let as_one = |(sent, _): (String, _)| sent.replace("doc0://0", "doc0://1");
        let (anothers, none) = (read_each_way(&route, 0, 0).await, read_each_way(&route, 0, 1).await);
        assert_eq!(
            Vec::from_iter(anothers.into_iter().map(as_one)),
            Vec::from_iter(none.into_iter().map(as_one)),
            "{place:?}"
        );
    }
}

#[tokio::test]
async fn nothing_is_shown_that_rules_could_misjudge() {
    let joined = "owner,x\nada,\"1\nbob,LEAK\nada,2\"\n";
    let attached = "--b\r\n\r\n<Envelope><Body><ssn href='cid:1'/></Body></Envelope>\r\n\
        --b\r\nContent-Id: 1\r\n\r\nx\r\n--b\r\nContent-Id: LEAK\r\n\r\nx\r\n--b--";
    let upstream =
        serving(vec![(CSV, joined.into()), ("multipart/related; boundary=b", attached.into())]).await;
    let masked = r#"{"Envelope":{"Body":{"ssn":"[masked]"}}}"#;
    for place in [Place::Rest, Place::Member, Place::Gateway] {
        let route = Route::start(place, &upstream, &readers(RULES.len()), &over_readers(&RULES)).await;
        let masked = route.is_beside_the_service().then_some(masked);
        for (n, (rule, expected)) in [(OWN, None), (MASK, masked)].into_iter().enumerate() {
            for (sent, shown) in read_each_way(&route, rule, n).await {
                assert!(shown.as_deref() == expected && !sent.contains("LEAK"), "{place:?}: {sent}");
            }
        }
    }
}
