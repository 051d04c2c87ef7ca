//! Writes the JUnit XML report that CI systems read.

use std::io;

use outrigger_formats::printable;
use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};

use super::verdict::{Ending, Verdict};

pub fn report(verdicts: &[Verdict]) -> io::Result<Vec<u8>> {
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    group(&mut writer, "testsuites", "outrigger", verdicts, |writer| {
        verdicts.chunk_by(|a, b| a.suite == b.suite).try_for_each(|suite| {
            group(writer, "testsuite", &suite[0].suite, suite, |writer| {
                suite.iter().try_for_each(|it| case(writer, it))
            })
        })
    })?;
    Ok(writer.into_inner())
}

fn group(
    writer: &mut Writer<Vec<u8>>,
    element: &str,
    name: &str,
    verdicts: &[Verdict],
    content: impl FnOnce(&mut Writer<Vec<u8>>) -> io::Result<()>,
) -> io::Result<()> {
    let failures = verdicts.iter().filter(|verdict| !verdict.faults().is_empty()).count();
    let seconds: f64 = verdicts.iter().map(|verdict| verdict.took.as_secs_f64()).sum();
    let attributes = [
        ("name", text(name)),
        ("tests", verdicts.len().to_string()),
        ("failures", failures.to_string()),
        ("skipped", verdicts.iter().filter(|verdict| verdict.is_skipped()).count().to_string()),
        ("time", format!("{seconds:.3}")),
    ];
    let attributes = attributes.iter().map(|(key, value)| (*key, &**value));
    writer.create_element(element).with_attributes(attributes).write_inner_content(content).map(drop)
}

fn case(writer: &mut Writer<Vec<u8>>, verdict: &Verdict) -> io::Result<()> {
    let (Verdict { suite, case, took, ending }, faults) = (verdict, verdict.faults());
    let seconds = format!("{:.3}", took.as_secs_f64());
    let attributes = [("classname", &*text(suite)), ("name", &text(case)), ("time", &seconds)];
    let element = writer.create_element("testcase").with_attributes(attributes);
    if let Ending::Skipped(why) = ending {
        let skipped = |writer: &mut Writer<Vec<u8>>| {
            writer.create_element("skipped").with_attribute(("message", *why)).write_empty().map(drop)
        };
        return element.write_inner_content(skipped).map(drop);
    }
    let Some(first) = faults.first() else { return element.write_empty().map(drop) };
    let all = Vec::from_iter(faults.iter().flat_map(|fault| fault.lines()).map(text)).join("\n");
    let failure = |writer: &mut Writer<Vec<u8>>| {
        let message = text(first.lines().next().unwrap_or_default());
        let element = writer.create_element("failure").with_attribute(("message", &*message));
        element.write_text_content(BytesText::new(&all)).map(drop)
    };
    element.write_inner_content(failure).map(drop)
}

/// Replaces the characters that XML cannot represent: most control characters, U+FFFE and U+FFFF.
fn text(line: &str) -> String {
    printable(line).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
