//! The fields of a value, written briefly for a model, as in `[{id,user:{id,login},labels:[{name}]}]`.

use indexmap::IndexMap;

use crate::{
    excerpt,
    json::{self, read},
};

const MAX_DEPTH: usize = 8;
/// An object with more members is a map, whose keys are data.
const MAX_MEMBERS: usize = 200;

#[derive(Debug, Default, PartialEq)]
pub struct Fields {
    members: IndexMap<String, Self>,
    items: Option<Box<Self>>,
}

impl Fields {
    pub fn member(&mut self, name: &str) -> &mut Self {
        let known = self.members.get_index_of(name);
        let index = known.unwrap_or_else(|| self.members.insert_full(name.into(), Self::default()).0);
        &mut self.members[index]
    }

    pub fn items(&mut self) -> &mut Self {
        self.items.get_or_insert_default()
    }

    /// Adds the fields of compact `json`, from the first `sample` items of each list.
    pub fn add(&mut self, json: &str, sample: usize) {
        self.add_within(json, sample, MAX_DEPTH);
    }

    fn add_within(&mut self, json: &str, sample: usize, depth: usize) {
        let Some(depth) = depth.checked_sub(1) else { return };
        if let Some(items) = read::items(json) {
            let fields = self.items();
            items.take(sample).for_each(|item| fields.add_within(item, sample, depth));
        }
        for (key, value) in read::members(json).into_iter().flatten().take(MAX_MEMBERS) {
            let name = read::text(key).unwrap_or_default();
            if self.members.len() < MAX_MEMBERS || self.members.contains_key(&*name) {
                self.member(&name).add_within(value, sample, depth);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty() && self.items.as_ref().is_none_or(|items| items.is_empty())
    }

    /// As many levels as fit in about `bytes`.
    pub fn sketch(&self, bytes: usize) -> String {
        let written = |depth| {
            let mut sketch = Sketch::default();
            sketch.write("", self, depth);
            sketch.text
        };
        let fitting = (1..=MAX_DEPTH).map(written).take_while(|text| text.len() <= bytes).last();
        fitting.unwrap_or_else(|| excerpt(&written(1), bytes).into())
    }
}

#[derive(Default)]
struct Sketch<'a> {
    text: String,
    /// The objects that are written out already, so that one of the same type need not be.
    written: Vec<(&'a str, &'a Fields)>,
}

impl<'a> Sketch<'a> {
    fn write(&mut self, name: &'a str, fields: &'a Fields, depth: usize) {
        if let Some(items) = fields.items.as_ref().filter(|_| fields.members.is_empty()) {
            self.text.push('[');
            self.write(name, items, depth);
            self.text.push(']');
        } else if !fields.members.is_empty() {
            self.text.push('{');
            self.write_members(name, fields, depth);
            self.text.push('}');
        }
    }

    fn write_members(&mut self, name: &'a str, fields: &'a Fields, depth: usize) {
        let twin = self.written.iter().find(|(_, known)| fields.members.len() > 3 && *known == fields);
        match (twin, depth.checked_sub(1)) {
            (Some((twin, _)), _) => self.text.extend(["like ", &key(twin)]),
            (None, None) => self.text.push('…'),
            (None, Some(depth)) => {
                for (index, (name, member)) in fields.members.iter().enumerate() {
                    let colon = if *member == Fields::default() { "" } else { ":" };
                    self.text.extend([if index == 0 { "" } else { "," }, &key(name), colon]);
                    self.write(name, member, depth);
                }
                self.written.push((name, fields));
            }
        }
    }
}

/// A field's name as jq takes it, which is quoted unless it is an identifier.
pub fn key(name: &str) -> String {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_word && name.starts_with(|c: char| !c.is_ascii_digit()) { name.into() } else { json::string(name) }
}

/// The jq path through `keys`, such as `.orders."@id"`.
pub fn path<'a>(keys: impl IntoIterator<Item = &'a String>) -> String {
    format!(".{}", Vec::from_iter(keys.into_iter().map(|name| key(name))).join("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_each_type_once_and_drops_levels_to_fit() {
        let user = r#"{"id":1,"login":"a","name":"A","team":{"id":2}}"#;
        let json = format!(
            r#"[{{"@id":1,"user":{user},"tags":[]}},{{"owners":[{user}],"user":null}},{{"late":1}}]"#
        );
        let mut fields = Fields::default();
        fields.add(&json, 2);
        assert_eq!(
            fields.sketch(99),
            r#"[{"@id",user:{id,login,name,team:{id}},tags:[],owners:[{like user}]}]"#
        );
        assert_eq!(fields.sketch(60), r#"[{"@id",user:{…},tags:[],owners:[{…}]}]"#);
        assert_eq!(fields.sketch(8), r#"[{"@id",…"#);
    }
}
