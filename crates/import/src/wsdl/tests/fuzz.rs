//! However a document or an answer is rearranged, what comes of it is sound.

use outrigger_formats::xml::tree;
use outrigger_schema::Schema;
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;

/// Copies one piece of `text` over another, for each pair. Pieces are what lies between the `marks`.
fn shuffled(text: &str, marks: &[char], moves: &[(Index, Index)]) -> String {
    let mut pieces = Vec::from_iter(text.split_inclusive(marks));
    moves.iter().for_each(|(from, to)| *to.get_mut(&mut pieces) = *from.get(&pieces));
    pieces.concat()
}

/// Swaps the values of attributes, which keeps it XML and ties its types in knots.
fn rewired(text: &str, moves: &[(Index, Index)]) -> String {
    let mut pieces = Vec::from_iter(text.split('"'));
    let values = pieces.len() / 2;
    moves.iter().for_each(|(from, to)| pieces[to.index(values) * 2 + 1] = pieces[from.index(values) * 2 + 1]);
    pieces.join("\"")
}

fn moves() -> impl Strategy<Value = Vec<(Index, Index)>> {
    prop::collection::vec(any::<(Index, Index)>(), 1..8)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_document_gives_sound_tools(moves in moves(), text in prop::sample::select(&[SHOP, ENCODED][..])) {
        for document in [rewired(text, &moves), shuffled(text, &['>'], &moves[..1])] {
            let Some(offer) = try_import(document, "include: [{}]").ok().filter(|it| !it.tools.is_empty()) else { continue };
            prop_assert_eq!(Schema::new(&offer.tools[0].definition()["inputSchema"], false).check(), Ok(()));
            for arguments in [json!({"buyer": {"name": "a"}}), json!({"shelf": null, "items": [{"count": 1}]})] {
                if let Ok(request) = request(&offer, arguments) {
                    prop_assert!(tree::parse(str::from_utf8(&request.body).unwrap(), 1000).is_ok());
                }
            }
        }
    }

    #[test]
    fn a_damaged_answer_is_json_or_an_error(moves in moves()) {
        let body = envelope(r##"<orderResponse><return><a href="#1"/><a i:nil="1" id="2"/></return></orderResponse>
            <r id="1" i:type="c:Firm"><count>-.5e1</count><next href="#2" x="#1">t</next></r>"##);
        for answer in [rewired(&body, &moves), shuffled(&body, &['>', '<'], &moves[..1])] {
            if let Ok(text) = result(&imported(ENCODED), "text/xml", answer) {
                prop_assert!(serde_json::from_str::<Value>(&text).is_ok(), "{text}");
            }
        }
    }

    #[test]
    fn text_stays_text(note in "[<>&\"'\\]\r\n\t a-z;#é\u{1f600}]{0,30}") {
        let request = request(&imported(SHOP), json!({"note": note})).unwrap();
        let envelope = tree::parse(str::from_utf8(&request.body).unwrap(), 1000).unwrap();
        let fields = &envelope.children[0].children[0].children;
        prop_assert_eq!((fields.len(), &fields[0].text), (1, &note));
    }
}
