//! Reads an operation's path, query, header and cookie parameters.

use http::header::ACCEPT;
use indexmap::IndexMap;
use outrigger_crds::{Location, Style};
use outrigger_formats::{document::Node, excerpt};
use outrigger_spec::header;

use super::{
    MAX_ARGUMENTS, Reserved, SkipReason,
    arguments::{Content, Encoding, Input},
    description::Description,
    media::Media,
    merged::MergedSchema,
    path::Template,
};

const MAX_NAME_BYTES: usize = 1000;

pub(super) struct Parameter<'d> {
    pub name: &'d str,
    pub place: ParameterIn,
    pub node: &'d Node,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ParameterIn {
    Path,
    Query,
    Header,
    Cookie,
    /// The whole query as one value.
    QueryString,
    /// Swagger's `in: body`.
    Body,
    /// Swagger's `in: formData`.
    Form,
}

impl<'d> Parameter<'d> {
    /// Merges a path's parameters with its operation's. The operation's parameters take precedence.
    pub fn all(description: &'d Description, owners: [&'d Node; 3]) -> Result<Vec<Self>, SkipReason> {
        let [referred, own, operation] = owners.map(|owner| description.resolve(owner.get("parameters")));
        let lists = [referred?.items(), own?.items(), operation?.items()];
        if lists.iter().any(|list| list.len() > MAX_ARGUMENTS) {
            return Err(SkipReason::TooManyArguments);
        }
        let mut parameters = IndexMap::new();
        // A document converted from Postman keeps Postman's blank rows as empty parameters.
        let is_blank = |node: &Node| {
            node.is_null() || (node.get("name").text() == Some("") && node.get("in").text() != Some("body"))
        };
        for list in lists {
            let listed = list.iter().filter(|node| !is_blank(node));
            let listed: Vec<Self> =
                listed.map(|node| Self::read(description.resolve(node)?)).collect::<Result<_, _>>()?;
            one_body(&listed)?;
            for parameter in listed {
                let key = match parameter.place {
                    ParameterIn::Header => parameter.name.to_ascii_lowercase(),
                    ParameterIn::Body | ParameterIn::QueryString => String::new(),
                    _ => parameter.name.into(),
                };
                parameters.insert((parameter.place, key), parameter);
            }
        }
        let parameters: Vec<Self> = parameters.into_values().collect();
        one_body(&parameters)?;
        Ok(parameters)
    }

    fn read(node: &'d Node) -> Result<Self, SkipReason> {
        let name = node.get("name").text().unwrap_or_default().trim();
        let place = match &*node.get("in").text().unwrap_or_default().to_ascii_lowercase() {
            "body" => ParameterIn::Body,
            "querystring" => ParameterIn::QueryString,
            _ if name.is_empty() || name.len() > MAX_NAME_BYTES => return Err(SkipReason::UnnamedParameter),
            "path" => ParameterIn::Path,
            "query" => ParameterIn::Query,
            "header" => ParameterIn::Header,
            "cookie" => ParameterIn::Cookie,
            "formdata" | "form" => ParameterIn::Form,
            _ => return Err(SkipReason::ParameterLocation(excerpt(name, 100).into())),
        };
        Ok(Self { name, place, node })
    }

    /// Where this parameter's argument goes. `None` for a path or body, or if the connection supplies it.
    fn open_location(&self, template: &Template<'_>, reserved: &Reserved) -> Option<Location> {
        let is_taken = |header: &str| reserved.headers.iter().any(|it| it.eq_ignore_ascii_case(header));
        let is_set = |name: &str| reserved.query.iter().any(|it| it == name);
        let (location, supplied) = match self.place {
            ParameterIn::Query => (Location::Query, is_set(self.name) || template.fixes_query(self.name)),
            ParameterIn::Header => {
                // OpenAPI says to ignore an Accept parameter.
                let name = header::configurable(self.name).and_then(header::allow_from_caller);
                (Location::Header, name.ok().is_none_or(|name| name == ACCEPT) || is_taken(self.name))
            }
            ParameterIn::Cookie => (Location::Cookie, is_taken("cookie")),
            _ => return None,
        };
        (!supplied).then_some(location)
    }

    /// In Swagger, the parameter is its own schema.
    pub fn schema(&self) -> &'d Node {
        if self.node.has("schema") { self.node.get("schema") } else { self.node }
    }

    pub fn input(&self, description: &'d Description, location: Location) -> Result<Input<'d>, SkipReason> {
        let (merged, encoding) = match self.node.get("content").members().next() {
            Some((media, content)) => {
                let content = description.resolve(content)?;
                let style = (Media::of(media) == Media::Json).then_some(Style::Json);
                let merged = MergedSchema::of(description, &[content.get("schema")])?;
                (merged, Encoding { style, ..Encoding::default() })
            }
            None => {
                let merged = MergedSchema::of(description, &[self.schema()])?;
                let collected =
                    self.node.has("collectionFormat") || (merged.is("array") && description.is_swagger());
                let encoding = if collected { collection } else { styled };
                (merged, encoding(self.node, location))
            }
        };
        // Azure's Swagger documents express `allowReserved` with an extension.
        let allow_reserved = matches!(location, Location::Path | Location::Query)
            && ["allowReserved", "x-ms-skip-url-encoding"].iter().any(|key| self.node.get(key).is_true());
        Ok(Input {
            wire_name: Some(self.name),
            location,
            required: location == Location::Path || self.node.get("required").is_true(),
            description: self.node.get("description").text(),
            content: Content::Described(merged),
            encoding: Encoding { allow_reserved, ..encoding },
        })
    }
}

/// Rejects an operation with several bodies, since sending one would lose the others. Springfox declares a
/// body parameter for each method argument that it cannot map.
fn one_body(parameters: &[Parameter<'_>]) -> Result<(), SkipReason> {
    let Some(body) = parameters.iter().find(|it| it.place == ParameterIn::Body) else { return Ok(()) };
    let is_rival = |it: &&Parameter<'_>| {
        it.place == ParameterIn::Form || (it.place == ParameterIn::Body && it.name != body.name)
    };
    parameters.iter().find(is_rival).map_or(Ok(()), |rival| {
        Err(SkipReason::SeveralBodies(excerpt(body.name, 100).into(), excerpt(rival.name, 100).into()))
    })
}

/// An input for each placeholder, declared or not, and for each other parameter that is left to the model.
pub(super) fn inputs<'d>(
    description: &'d Description,
    parameters: &[Parameter<'d>],
    template: &Template<'d>,
    reserved: &Reserved,
) -> Result<Vec<Input<'d>>, SkipReason> {
    if template.placeholders.len() > MAX_ARGUMENTS {
        return Err(SkipReason::TooManyArguments);
    }
    let mut inputs = Vec::<Input<'d>>::new();
    for placeholder in &template.placeholders {
        if inputs.iter().any(|input| input.wire_name == Some(placeholder.name)) {
            continue;
        }
        let in_path = || parameters.iter().filter(|parameter| parameter.place == ParameterIn::Path);
        let declared = in_path()
            .find(|it| it.name == placeholder.name || it.name == placeholder.written)
            .or_else(|| in_path().find(|it| it.name.eq_ignore_ascii_case(placeholder.name)));
        let mut input = match declared {
            Some(parameter) => parameter.input(description, Location::Path)?,
            None => Input::new(Location::Path, true, Content::text()),
        };
        input.encoding.allow_reserved |= placeholder.spans_segments();
        inputs.push(Input { wire_name: Some(placeholder.name), ..input });
    }
    for parameter in parameters {
        if let Some(location) = parameter.open_location(template, reserved) {
            inputs.push(parameter.input(description, location)?);
        }
    }
    // A path such as `/find?q={text}` may declare `text` as a path parameter, though it is in the query.
    for &(wire_name, name) in template.in_query.iter().take(MAX_ARGUMENTS) {
        let is_sent =
            inputs.iter().any(|it| it.wire_name == Some(wire_name) && it.location == Location::Query)
                || reserved.query.iter().any(|it| it == wire_name);
        let declared = parameters.iter().find(|it| it.place == ParameterIn::Path && it.name == name);
        if let Some(parameter) = declared.filter(|_| !is_sent) {
            let input = parameter.input(description, Location::Query)?;
            inputs.push(Input { wire_name: Some(wire_name), ..input });
        }
    }
    Ok(inputs)
}

/// Swagger's `collectionFormat`, whose default is csv.
fn collection(parameter: &Node, location: Location) -> Encoding {
    let format = parameter.get("collectionFormat").text().unwrap_or_default().to_ascii_lowercase();
    let style = match &*format {
        "ssv" => Some(Style::SpaceDelimited),
        "tsv" => Some(Style::TabDelimited),
        "pipes" => Some(Style::PipeDelimited),
        _ => None,
    };
    let repeats = format == "multi" && matches!(location, Location::Query | Location::Body);
    Encoding { style, explode: Some(repeats), ..Encoding::default() }
}

/// Reads OpenAPI 3's `style` and `explode`. A style that is invalid in `location` falls back to the default.
pub(super) fn styled(owner: &Node, location: Location) -> Encoding {
    let fits = |style: &Style| match style {
        Style::Label | Style::Matrix => location == Location::Path,
        Style::Simple | Style::Json => false,
        _ => matches!(location, Location::Query | Location::Body),
    };
    let written: Option<Style> = owner.get("style").text().and_then(|style| style.parse().ok());
    // In a query, `simple` can only mean a comma-separated list.
    let explode = owner.get("explode").flag().or((written == Some(Style::Simple)).then_some(false));
    Encoding { style: written.filter(fits), explode, ..Encoding::default() }
}
