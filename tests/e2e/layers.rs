//! The modules of a crate import one way, so that each can be understood from those below it.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

#[test]
fn the_modules_of_the_sidecar_import_only_from_below() {
    let layers = [
        "serve download",
        "workbench",
        "http",
        "protocol",
        "registry",
        "pipeline",
        "backend auth",
        "upstream",
        "login credential store",
        "outbound",
        "client jwt",
        "sandbox",
        "telemetry memory supervisor failure",
    ];
    assert_layered("sidecar/src", &layers);
}

/// Asserts that each module in `folder` is in one of `layers`, and imports only from later ones. A layer
/// is names with spaces between them. Tests may import anything.
#[track_caller]
fn assert_layered(folder: &str, layers: &[&str]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let layer = |module: &str| layers.iter().position(|layer| layer.split(' ').any(|it| it == module));
    let (files, mut faults) = (sources(&root), BTreeSet::new());
    assert!(!files.is_empty(), "{} has no sources", root.display());
    for file in files {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let module = path.iter().next().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let Some(own) = layer(module) else {
            faults.insert(format!("{module} is in no layer"));
            continue;
        };
        let text = fs::read_to_string(&file).unwrap();
        let parent = "super::".repeat(path.iter().count());
        for imported in imports(&text, "crate::").into_iter().chain(imports(&text, &parent)) {
            if imported != module && layer(&imported).is_some_and(|other| other <= own) {
                faults.insert(format!("{}.rs imports {imported}, which is not below it", path.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths =
        paths.filter(|path| path.file_stem().is_some_and(|name| name != "tests" && name != "testing"));
    let paths = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

/// The first name of each path that follows `root` in the code of `text`, in lower case: a type that the
/// crate's root passes on, such as `Catalog`, counts as the module of that name.
fn imports(text: &str, root: &str) -> Vec<String> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = code.lines().map(str::trim).filter(|line| !line.starts_with("//")).collect();
    let mut names = Vec::new();
    for rest in code.split(root).skip(1) {
        let (mut depth, mut starts) = (0, vec![0]);
        for (at, c) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => starts.push(at + 1),
                _ => {}
            }
        }
        let name = |start: usize| {
            rest[start..].trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next()
        };
        names.extend(starts.into_iter().filter_map(name).filter(|it| !it.is_empty()).map(str::to_lowercase));
    }
    names
}

#[test]
fn imports_are_found_in_groups_and_in_expressions() {
    let text = "use crate::{\n a::{b, c},\n D,\n};\n// crate::e\nfn f() { crate::g::h(1, 2) }";
    assert_eq!(imports(text, "crate::"), ["a", "d", "g"]);
}
