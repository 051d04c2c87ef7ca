//! Checks a schema of any draft from 4 to 2020-12, and turns it into nodes.

mod keywords;
mod subschema;

use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
};

use outrigger_formats::excerpt;
use serde_json::Value;

use self::subschema::{Subschema, annotations};
use super::{
    draft::Draft,
    expansion,
    keyword::{Id, Keyword, Node},
    pattern::{Dialect, Pattern},
    references::{Base, References, Scope},
};

const MAX_NODES: usize = 50_000;
const MAX_PATTERN_BYTES: usize = 64 << 10;
/// A subschema is compiled once for each dynamic scope that reaches it, and those can be exponentially many.
const MAX_COPIED_BYTES: usize = 2 << 20;

type Result<T = ()> = std::result::Result<T, String>;

pub fn compile(schema: &Value, asserts_formats: bool, dialect: Dialect) -> Result<Box<[Node]>> {
    let draft = Draft::of(schema);
    let references = References::index(schema, draft)?;
    let root = references.root.clone();
    let mut compiler = Compiler {
        draft,
        asserts_formats,
        dialect,
        references,
        found: Vec::new(),
        ids: HashMap::new(),
        scoped: HashSet::new(),
        copied_bytes: 0,
        pattern_bytes: 0,
    };
    compiler.id(schema, &root, &Scope::new(), "schema")?;
    let mut nodes = Vec::new();
    while let Some(subschema) = compiler.found.get(nodes.len()).cloned() {
        nodes.push(compiler.node(&subschema)?.into());
    }
    expansion::check(&nodes)?;
    Ok(nodes.into())
}

struct Compiler<'s> {
    draft: Draft,
    asserts_formats: bool,
    dialect: Dialect,
    references: References<'s>,
    /// Each subschema in use, once for each dynamic scope. Its index is its node id.
    found: Vec<Subschema<'s>>,
    ids: HashMap<(*const Value, Scope), Id>,
    /// The subschemas that have a dynamic scope, so that a copy for another scope is noticed.
    scoped: HashSet<*const Value>,
    copied_bytes: usize,
    pattern_bytes: usize,
}

impl<'s> Compiler<'s> {
    fn node(&mut self, at: &Subschema<'s>) -> Result<Vec<Keyword>> {
        let mut node = Vec::new();
        match at.schema {
            Value::Bool(true) => {}
            Value::Bool(false) => node.push(Keyword::Never),
            // Before 2019-09, the siblings of a `$ref` are ignored.
            Value::Object(keywords) if self.draft < Draft::V2019 && keywords.contains_key("$ref") => {
                self.references(at, &mut node)?
            }
            Value::Object(_) => {
                annotations(at)?;
                self.kind(at, &mut node)?;
                self.limits(at, &mut node)?;
                self.strings(at, &mut node)?;
                self.objects(at, &mut node)?;
                self.arrays(at, &mut node)?;
                self.references(at, &mut node)?;
                self.combinations(at, &mut node)?;
            }
            _ => return Err(format!("{}: must be a schema, which is an object or a boolean", at.path)),
        }
        Ok(node)
    }

    fn id(&mut self, schema: &'s Value, base: &Base, outer: &Scope, path: impl Display) -> Result<Id> {
        let base = self.references.base_of(schema, base);
        let scope = self.references.enter(outer, &base);
        let id = *self.ids.entry((schema, scope.clone())).or_insert(self.found.len());
        if id == self.found.len() {
            if !scope.is_empty() && !self.scoped.insert(schema) {
                self.copied_bytes += schema.to_string().len();
            }
            self.found.push(Subschema { schema, base, scope, path: excerpt(&path.to_string(), 200).into() });
        }
        if self.copied_bytes > MAX_COPIED_BYTES {
            let limit = MAX_COPIED_BYTES >> 20;
            return Err(format!("schema: its dynamic anchors expand it by more than {limit} MiB"));
        }
        if id < MAX_NODES { Ok(id) } else { Err(format!("schema: has more than {MAX_NODES} subschemas")) }
    }

    fn child(&mut self, at: &Subschema<'s>, keyword: &str) -> Result<Option<Id>> {
        let id = |schema| self.id(schema, &at.base, &at.scope, format_args!("{}/{keyword}", at.path));
        at.keyword(keyword).map(id).transpose()
    }

    fn member(&mut self, at: &Subschema<'s>, under: &str, key: impl Display, value: &'s Value) -> Result<Id> {
        self.id(value, &at.base, &at.scope, format_args!("{}/{under}/{key}", at.path))
    }

    fn children(&mut self, at: &Subschema<'s>, keyword: &str) -> Result<Option<Box<[Id]>>> {
        let list = at.get(keyword, "a list of schemas", |it| it.as_array().filter(|it| !it.is_empty()))?;
        let ids = |list: &'s Vec<Value>| {
            list.iter().enumerate().map(|(index, schema)| self.member(at, keyword, index, schema)).collect()
        };
        list.map(ids).transpose()
    }

    /// Compiles a pattern. An unusable `pattern` in an imported schema is skipped, for the service to check.
    fn pattern(&mut self, at: &Subschema<'s>, keyword: &str, text: &str) -> Result<Option<Pattern>> {
        self.pattern_bytes += text.len();
        let pattern = match self.pattern_bytes {
            ..=MAX_PATTERN_BYTES => Pattern::new(text, self.dialect),
            _ => Err("the schema's patterns are longer than 64 KiB together"),
        };
        match pattern {
            Err(_) if self.dialect == Dialect::Any && keyword == "pattern" => Ok(None),
            Err(why) => Err(at.fault(keyword, format_args!("{:?} cannot be used: {why}", excerpt(text, 80)))),
            Ok(pattern) => Ok(Some(pattern)),
        }
    }
}
