//! The official JSON Schema test suite, from the folder that `OUTRIGGER_JSON_SCHEMA_SUITE` names.

use std::{collections::HashSet, fs, path::Path};

use super::*;

const DRAFTS: [(&str, &str); 5] = [
    ("draft4", "http://json-schema.org/draft-04/schema#"),
    ("draft6", "http://json-schema.org/draft-06/schema#"),
    ("draft7", "http://json-schema.org/draft-07/schema#"),
    ("draft2019-09", "https://json-schema.org/draft/2019-09/schema"),
    ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
];

/// The files and groups whose schemas refer to another document. Each of those schemas must be refused.
const REMOTE: [&str; 6] = [
    "refRemote: ",
    "dynamicRef: strict-tree schema, guards against misspelled properties: ",
    "dynamicRef: tests for implementation dynamic anchor and reference link: ",
    "dynamicRef: $ref and $dynamicAnchor are independent of order - $defs first: ",
    "dynamicRef: $ref and $dynamicAnchor are independent of order - $ref first: ",
    "dynamicRef: $ref to $dynamicRef finds detached $dynamicAnchor: ",
];

/// The cases that get the other verdict on purpose, in every draft that has them, and why.
const DIFFERENCES: [(&str, &str); 4] = [
    ("definitions: validate definition against metaschema: invalid definition schema", META_SCHEMA),
    ("defs: validate definition against metaschema: invalid definition schema", META_SCHEMA),
    ("ref: remote ref, containing refs itself: remote ref invalid", META_SCHEMA),
    (
        "vocabulary: schema that uses custom metaschema with with no validation vocabulary: \
         no validation: invalid number, but it still validates",
        "a custom meta-schema is not fetched, so it cannot turn keywords off",
    ),
];
const META_SCHEMA: &str =
    "a draft's meta-schema asks only for an object or a boolean, and the service checks the rest";

/// One value to validate, named `file: group: test`.
struct Case {
    name: String,
    schema: Schema,
    value: Value,
    is_valid: bool,
}

fn cases(folder: &Path, meta_schema: &str) -> Vec<Case> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut cases = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "json")) {
        let stem = file.file_stem().unwrap().display();
        for mut group in serde_json::from_slice::<Vec<Value>>(&fs::read(&file).unwrap()).unwrap() {
            // The suite's older drafts are named only by their folder.
            if let Some(keywords) = group["schema"].as_object_mut() {
                keywords.entry("$schema").or_insert(meta_schema.into());
            }
            let title = |it: &Value| it["description"].as_str().unwrap().to_owned();
            cases.extend(group["tests"].as_array().unwrap().iter().map(|test| Case {
                name: format!("{stem}: {}: {}", title(&group), title(test)),
                schema: Schema::of_results(&group["schema"]),
                value: test["data"].clone(),
                is_valid: test["valid"] == true,
            }));
        }
    }
    cases
}

#[test]
#[ignore = "needs OUTRIGGER_JSON_SCHEMA_SUITE"]
fn every_case_passes_or_is_listed() {
    let suite =
        std::env::var_os("OUTRIGGER_JSON_SCHEMA_SUITE").expect("OUTRIGGER_JSON_SCHEMA_SUITE is not set");
    let mut unused: HashSet<_> = DIFFERENCES.iter().map(|(name, _)| *name).chain(REMOTE).collect();
    let mut surprises = Vec::new();
    for (draft, meta_schema) in DRAFTS {
        let (mut passed, mut different, mut refused) = (0, 0, 0);
        for Case { name, schema, value, is_valid } in cases(&Path::new(&suite).join(draft), meta_schema) {
            let remote = REMOTE.into_iter().find(|prefix| name.starts_with(prefix));
            let difference = DIFFERENCES.iter().find(|(listed, _)| *listed == name);
            unused.remove(remote.unwrap_or(&name));
            let faults = schema.faults(&value);
            let passes = faults != Fault::too_costly() && faults.is_empty() == is_valid;
            match (schema.check(), remote, difference) {
                (Ok(()), None, None) if passes => passed += 1,
                (Ok(()), None, Some(_)) if !passes => different += 1,
                (Err(why), Some(_), None) if why.ends_with("is not in this schema") => refused += 1,
                _ => surprises.push(format!("{draft}/{name}: passes: {passes}, {faults:?}")),
            }
        }
        println!("{draft}: {passed} pass, {different} differ, {refused} are refused for a remote reference");
        assert!(passed > 0, "{draft} has no cases");
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
    assert!(unused.is_empty(), "listed, but not in the suite: {unused:?}");
}
