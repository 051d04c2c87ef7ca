//! Reads what a recorded answer offers to later requests: its forms and its tokens.

use std::collections::HashMap;

use indexmap::IndexMap;
use outrigger_formats::{
    html::{Control, ControlKind, Document, Element, Selector},
    json,
};
use serde_json::Value;
use url::Url;

use super::{
    jq,
    outcome::ERRORS,
    secrets::{asks_for_token, has_token, is_csrf, is_sensitive},
    words::decoded,
};
use crate::recording::Request;

const MAX_FORMS: usize = 200;
const MIN_TOKEN_BYTES: usize = 6;

#[derive(Default)]
pub(super) struct Page {
    pub forms: Vec<Form>,
    /// Whether it is a web page whose content the browser did not save.
    pub is_unsaved: bool,
    /// How many of its elements look like an error message.
    pub errors: usize,
    by_value: HashMap<String, Token>,
    by_name: HashMap<String, Token>,
}

pub(super) struct Form {
    /// The path that it is posted to.
    action: String,
    pub controls: IndexMap<String, Vec<Control>>,
    /// A selector for this form alone.
    pub selector: Option<String>,
}

/// How to get a token afresh.
#[derive(Clone)]
pub(super) enum Token {
    /// An expression over the answer.
    InAnswer(String),
    /// An expression over the session's cookies.
    InCookie(String),
}

impl Page {
    pub fn read(request: &Request) -> Self {
        let mut page = Self::default();
        for name in
            request.headers.iter().filter(|it| asks_for_token(it)).map(|it| it.name.to_ascii_lowercase())
        {
            let token = Token::InAnswer(jq::member("$headers", &name));
            page.by_name.insert(name, token);
        }
        let Some(answer) = &request.answer else { return page };
        if answer.is_page() {
            page.is_unsaved = answer.text.is_empty();
            page.read_markup(&answer.text, &request.url);
        } else if let Ok(value) = json::parse(&answer.text) {
            page.read_json(&value, "", "");
        }
        for header in answer.headers.iter().filter(|it| is_sensitive(&it.name)) {
            let whole = jq::member("$headers", &header.name.to_ascii_lowercase());
            match header.value.rsplit_once(' ') {
                Some((_, value)) => {
                    page.offer(&header.name, value, Token::InAnswer(format!(r#"{whole} | split(" ")[-1]"#)))
                }
                None => page.offer(&header.name, &header.value, Token::InAnswer(whole)),
            }
        }
        for (value, token) in answer.cookies.iter().flat_map(|it| Token::of_cookie(&it.name, &it.value)) {
            page.offer("", &value, token);
        }
        page
    }

    /// The token that was recorded with this value.
    pub fn token(&self, value: &str) -> Option<&Token> {
        self.by_value.get(value)
    }

    /// The token of this name. Many frameworks disguise the same token differently on each page.
    pub fn token_named(&self, name: &str) -> Option<&Token> {
        self.by_name.get(&name.to_ascii_lowercase())
    }

    pub fn has_offers(&self) -> bool {
        self.is_unsaved || !self.forms.is_empty() || !self.by_name.is_empty()
    }

    pub fn asks_for_password(&self) -> bool {
        let mut controls = self.forms.iter().flat_map(|form| form.controls.values().flatten());
        controls.any(|control| control.kind == ControlKind::Password)
    }

    /// The form that `request` submitted.
    pub fn form_of(&self, request: &Request) -> Option<&Form> {
        let (url, fields) = (Url::parse(&request.url).ok()?, request.body.fields());
        let known = |form: &Form| fields.iter().filter(|it| form.controls.contains_key(&it.name)).count();
        let forms = self.forms.iter().rev().filter(|form| form.action == url.path());
        forms.max_by_key(|form| known(form)).filter(|form| known(form) * 2 > fields.len())
    }

    fn offer(&mut self, name: &str, value: &str, token: Token) {
        if value.len() >= MIN_TOKEN_BYTES {
            if is_csrf(name) {
                self.by_name.entry(name.to_ascii_lowercase()).or_insert(token.clone());
            }
            self.by_value.entry(value.into()).or_insert(token);
        }
    }

    fn read_json(&mut self, value: &Value, name: &str, path: &str) {
        match value {
            Value::String(text) if is_sensitive(name) || is_csrf(name) || has_token(text) => {
                self.offer(
                    name,
                    text,
                    Token::InAnswer(format!(".{}", path.strip_prefix('.').unwrap_or(path))),
                );
            }
            Value::Object(members) if path.len() < 200 => {
                let named = members.iter().filter(|(name, _)| !has_token(name));
                named.for_each(|(name, member)| self.read_json(member, name, &jq::member(path, name)));
            }
            _ => {}
        }
    }

    fn read_markup(&mut self, markup: &str, url: &str) {
        let document = Document::parse(markup);
        let select =
            |css| Vec::from_iter(document.select(&Selector::parse(css).expect("the selector is valid")));
        for (css, tag, holder) in [("input[type=hidden i]", "input", "value"), ("meta", "meta", "content")] {
            for element in select(css) {
                let (name, value) = (attribute(&element, "name"), attribute(&element, holder));
                if !has_token(&name) && (is_csrf(&name) || is_sensitive(&name) || has_token(&value)) {
                    self.offer(&name, &value, Token::of_element(tag, &name, holder));
                }
            }
        }
        self.errors = select(ERRORS).iter().filter(|it| !it.text().is_empty()).count();
        self.read_scripts(markup);
        let base = Url::parse(url).ok();
        let form = |element: &Element<'_>| {
            let action = base.as_ref()?.join(&attribute(element, "action")).ok()?.path().into();
            let mut controls = IndexMap::<_, Vec<_>>::new();
            element
                .controls()
                .into_iter()
                .for_each(|it| controls.entry(it.name.clone()).or_default().push(it));
            Some(Form { action, controls, selector: None })
        };
        let elements = select("form");
        self.forms = elements.iter().take(MAX_FORMS).filter_map(form).collect();
        if self.forms.len() == elements.len() {
            self.choose_selectors(&elements);
        }
    }

    /// Finds the tokens that scripts are given, as in `csrfToken: '…'`.
    fn read_scripts(&mut self, markup: &str) {
        let pieces = Vec::from_iter(markup.split(['"', '\'']));
        for window in pieces.windows(3) {
            let is_bare = |text: &str| text.trim_matches([' ', ':', '=']).is_empty();
            let key =
                if is_bare(window[1]) { window[0] } else { window[1] }.trim_end_matches([' ', ':', '=']);
            let name = key.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').next();
            if let Some(name) = name.filter(|name| name.len() < 40 && is_csrf(name) && !has_token(name)) {
                let pattern = format!(r#"{name}["']?[ :=]+["'](?<token>[^"']+)"#);
                self.offer(
                    name,
                    window[2],
                    Token::InAnswer(format!("capture({}).token", jq::string(&pattern))),
                );
            }
        }
    }

    /// Tells each form from the others by its id, or by a field that it alone has.
    fn choose_selectors(&mut self, elements: &[Element<'_>]) {
        let mut counts = HashMap::<String, usize>::new();
        let names = self.forms.iter().flat_map(|form| form.controls.keys());
        names.for_each(|name| *counts.entry(name.clone()).or_default() += 1);
        let ids = Vec::from_iter(elements.iter().map(|element| attribute(element, "id")));
        let is_stable = |name: &&String| !name.is_empty() && !name.contains(|c: char| c.is_ascii_digit());
        for (form, id) in self.forms.iter_mut().zip(&ids) {
            let own_id =
                Some(id).filter(is_stable).filter(|id| ids.iter().filter(|it| it == id).count() == 1);
            let own_field =
                form.controls.keys().filter(is_stable).find(|name| counts[*name] == 1 && !is_csrf(name));
            let by_field = own_field.map(|name| format!("form:has({})", jq::attribute_is("name", name)));
            form.selector = own_id.map(|id| format!("form{}", jq::attribute_is("id", id))).or(by_field);
        }
    }
}

impl Form {
    pub fn has(&self, name: &str, kind: ControlKind) -> bool {
        self.controls.get(name).is_some_and(|all| all.iter().any(|control| control.kind == kind))
    }
}

impl Token {
    pub fn of_element(tag: &str, name: &str, attribute: &str) -> Self {
        let css = jq::css(&format!("{tag}{}", jq::attribute_is("name", name)));
        Self::InAnswer(format!("{css}[0].attributes.{attribute}"))
    }

    /// The tokens that a script could take from a cookie: its value as it is, and unescaped.
    pub fn of_cookie(name: &str, recorded: &str) -> [(String, Self); 2] {
        let value = jq::member("$cookies", name);
        let unescaped = Self::InCookie(format!("{value} | values | @urid"));
        [(recorded.into(), Self::InCookie(value)), (decoded(recorded), unescaped)]
    }
}

fn attribute(element: &Element<'_>, name: &str) -> String {
    element.attributes().find(|(it, _)| **it == *name).map(|(_, value)| value.to_string()).unwrap_or_default()
}
