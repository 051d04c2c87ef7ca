//! Works out the fields of an operation's input, output and headers, in RPC or document style.

use std::sync::Arc;

use indexmap::IndexSet;
use outrigger_formats::xml::{
    layout::NodeKind,
    tree::{Element, Name},
};
use outrigger_rest::soap::{
    Output,
    types::{Complex, Content, Field, Message, Presence},
};

use super::{
    definitions::{Definitions, Operation},
    xsd::Compiler,
};

pub(super) struct Messages {
    pub input: Message,
    pub header: Vec<Field>,
    pub output: Option<Output>,
    pub is_encoded: bool,
}

/// The error is the reason to skip the operation.
pub(super) fn read<'d>(
    operation: &Operation<'d>,
    definitions: &Definitions<'d>,
    compiler: &mut Compiler<'d>,
) -> Result<Messages, String> {
    let declared = operation.declared.ok_or("its port type does not have it")?;
    if !declared.children.iter().find(|it| it.is("input") || it.is("output")).is_some_and(|it| it.is("input"))
    {
        return Err("the service starts it, so it cannot be called".into());
    }
    let bound = operation.bound.child("input");
    if bound.is_some_and(|it| it.child("multipartRelated").is_some()) {
        return Err("it sends MIME attachments, which are not supported".into());
    }
    let mut reader = Reader { operation, declared, definitions, compiler };
    let mut header = Vec::new();
    for block in bound.into_iter().flat_map(|it| it.all("header")) {
        let parts = reader.parts(block)?;
        let part = parts.into_iter().find(|part| part.get("name") == block.get("part"));
        let field = reader.field(part.ok_or("one of its headers names a part that is not there")?, false)?;
        header.push(Field { presence: Presence::Optional, is_nillable: false, ..field });
    }
    Ok(Messages {
        input: reader.message("input")?,
        header,
        output: declared.child("output").map(|output| reader.output(output)),
        is_encoded: is_encoded(bound),
    })
}

fn is_encoded(bound: Option<&Element>) -> bool {
    extensions(bound, "body").any(|body| body.get("use") == Some("encoded"))
}

/// The children of a binding's input or output with this name, and those of its MIME parts.
fn extensions<'d>(bound: Option<&'d Element>, name: &'static str) -> impl Iterator<Item = &'d Element> {
    let parts = bound.into_iter().flat_map(|it| it.all("multipartRelated")).flat_map(|it| it.all("part"));
    bound.into_iter().chain(parts).flat_map(move |it| it.all(name))
}

struct Reader<'a, 'd> {
    operation: &'a Operation<'d>,
    declared: &'d Element,
    definitions: &'a Definitions<'d>,
    compiler: &'a mut Compiler<'d>,
}

impl<'d> Reader<'_, 'd> {
    fn parts(&mut self, user: &Element) -> Result<Vec<&'d Element>, String> {
        let Some(name) = user.reference("message") else { return Ok(Vec::new()) };
        let found = self.definitions.find("message", &name);
        let (message, _) = found.ok_or_else(|| format!("the message {name} is not in the document"))?;
        self.compiler.spend(message.children.len())?;
        Ok(message.all("part").collect())
    }

    fn is_rpc(&self) -> bool {
        let style = self.operation.bound.child("operation").and_then(|it| it.get("style"));
        style.map_or(self.operation.port.is_rpc, |style| style == "rpc")
    }

    fn output(&mut self, declared: &Element) -> Output {
        // An answer whose message is unknown is still parsed, as plain XML.
        let unknown = |_| Message { wrapper: None, content: Complex::new(Vec::new(), true).into() };
        let message = self.message("output").unwrap_or_else(unknown);
        // The contents of one MIME part are alternatives, so several may name the same part of the message.
        let contents = extensions(self.operation.bound.child("output"), "content");
        let attached = IndexSet::<&str>::from_iter(contents.filter_map(|it| it.get("part")));
        let attached = attached.into_iter().map(Into::into).collect();
        if self.is_rpc() {
            let names =
                [declared.reference("message").map(|it| it.local), declared.get("name").map(Into::into)];
            return Output {
                message,
                aliases: names.into_iter().flatten().collect(),
                is_name_free: true,
                attached,
            };
        }
        let parts = self.parts(declared).unwrap_or_default();
        let heads = parts.iter().filter_map(|part| part.reference("element"));
        let heads = heads.filter(|head| message.wrapper.as_ref().is_none_or(|wrapper| wrapper == head));
        let heads = Vec::from_iter(heads);
        let substitutes =
            heads.iter().flat_map(|it| self.compiler.with_substitutes(it.clone()).unwrap_or_default());
        let aliases = substitutes.map(|field| field.name.local).collect();
        Output { message, aliases, is_name_free: heads.is_empty(), attached }
    }

    fn message(&mut self, direction: &'static str) -> Result<Message, String> {
        let Operation { name, port, bound: operation, .. } = self.operation;
        let (Some(declared), bound) = (self.declared.child(direction), operation.child(direction)) else {
            return Ok(Message::default());
        };
        let body = extensions(bound, "body").next();
        let mut parts = self.parts(declared)?;
        if let Some(listed) = body.and_then(|it| it.get("parts")) {
            self.compiler.spend(parts.len() * listed.len() / 100)?;
            parts.retain(|part| listed.split_whitespace().any(|it| Some(it) == part.get("name")));
        }
        let local = |user: &Element| user.reference("message").map(|name| name.local);
        for header in extensions(bound, "header").filter(|it| local(it) == local(declared)) {
            self.compiler.spend(parts.len())?;
            parts.retain(|part| part.get("name") != header.get("part"));
        }
        // Only the RPC style has a place in the Body for a part that is bound to an attachment.
        if !self.is_rpc() {
            for content in extensions(bound, "content") {
                self.compiler.spend(parts.len())?;
                parts.retain(|part| part.get("name") != content.get("part"));
            }
        }
        let fields =
            parts.iter().map(|part| match (self.field(part, is_encoded(bound)), part.reference("element")) {
                (Err(_), Some(name)) if direction == "output" => Ok(Field { name, ..Field::default() }),
                (field, _) => field,
            });
        let fields = fields.collect::<Result<Vec<_>, _>>()?;

        if self.is_rpc() {
            let namespace = body.and_then(|it| it.get("namespace")).unwrap_or(port.namespace);
            let suffix = if direction == "output" { "Response" } else { "" };
            let wrapper = Some(Name::new(namespace, &format!("{name}{suffix}")));
            return Ok(Message { wrapper, content: Arc::new(Complex::new(fields, false)) });
        }
        // Most services wrap their parameters in one part of a plain complex type, so unwrap its fields.
        if let [field] = &fields[..]
            && !self.compiler.is_extended(field.kind)
            && let Content::Complex(content) = self.compiler.content(field.kind, 0)
            && (direction == "output"
                || !(content.is_open || content.fields.iter().any(|it| it.place == NodeKind::Text)))
        {
            return Ok(Message { wrapper: Some(field.name.clone()), content });
        }
        Ok(Message { wrapper: None, content: Arc::new(Complex::new(fields, false)) })
    }

    fn field(&mut self, part: &Element, is_nillable: bool) -> Result<Field, String> {
        let field = match part.reference("element") {
            Some(name) => self.compiler.element(&name)?,
            None => Field {
                name: Name::new("", part.get("name").unwrap_or_default()),
                kind: part.reference("type").map(|name| self.compiler.named(&name)).unwrap_or_default(),
                is_nillable,
                ..Field::default()
            },
        };
        Ok(Field { presence: Presence::Required, ..field })
    }
}
