use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Cache, Once, Pagination, Request, Response, Step, keyword::keyword, schema};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = schema::exactly_one_of(&["request", "steps"])))]
pub struct Tool {
    /// The name that the model calls: 1 to 64 letters, digits, `_` or `-`.
    pub name: String,
    /// A name for people.
    pub title: Option<String>,
    /// Tells the model what the tool does and when to use it.
    pub description: Option<String>,
    /// The HTTP request that a call makes.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub request: Request,
    /// Several requests in order, in place of `request`. `response` then shapes the last one's value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 20), transform = schema::unique_names)]
    pub steps: Vec<Step>,
    /// What the model may pass. `unknownArguments` says what becomes of any other.
    #[serde(default)]
    #[schemars(length(max = 1000), transform = schema::unique_names)]
    pub arguments: Vec<Argument>,
    /// How the upstream's answer becomes the result.
    #[serde(default)]
    pub response: Response,
    /// The JSON Schema of the result, whose root is an object. With it, results carry
    /// `structuredContent`.
    #[serde(default)]
    #[schemars(schema_with = "schema::any_object")]
    pub output_schema: Option<Map<String, Value>>,
    /// read, write or destructive. Only reads are retried, cached and paginated. Default: read for GET
    /// and HEAD, destructive for DELETE, else write.
    pub effect: Option<Effect>,
    /// Asks the human before each call, showing the arguments. Default: false.
    #[serde(default)]
    pub confirm: bool,
    /// Keeps a write whose outcome is unknown from being sent again. Default: on for POST and PATCH.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub once: Option<Once>,
    /// How long a call may take. Default: `upstream.timeout`.
    pub timeout: Option<String>,
    /// Keeps the results of a read for a while.
    pub cache: Option<Cache>,
    /// Fetches the pages of a list and joins them.
    pub pagination: Option<Pagination>,
    /// Published as the tool's `_meta`.
    #[serde(default)]
    #[schemars(schema_with = "schema::any_object")]
    pub meta: Option<Map<String, Value>>,
}

fn is_unset(request: &Request) -> bool {
    *request == Request::default()
}

keyword! {
    Effect {
        Read = "read",
        Write = "write",
        Destructive = "destructive",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Argument {
    /// The name that the model uses: 1 to 64 letters, digits, `_`, `.` or `-`.
    pub name: String,
    /// Tells the model what to pass.
    pub description: Option<String>,
    /// string, integer, number, boolean, array, object, or any to leave it to `schema`. Default: the
    /// type in `schema`, else string.
    #[serde(rename = "type")]
    pub kind: Option<ArgumentType>,
    /// Whether the model must pass it. A path argument with no default always is. Default: false.
    #[serde(default)]
    pub required: bool,
    /// More JSON Schema for the value, such as `{minimum: 0}` or `{enum: [a, b]}`.
    #[serde(default)]
    #[schemars(schema_with = "schema::any_object")]
    pub schema: Option<Map<String, Value>>,
    /// The value that is sent when the model passes none.
    #[serde(default)]
    #[schemars(schema_with = "schema::any_value")]
    pub default: Option<Value>,
    /// Computes it, so that the model neither sees nor sets it. Text is a jq expression, such as
    /// `$secrets.password` or `'"fixed text"'`. Any other value stands for itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::any_value")]
    pub value: Option<Value>,
    /// path, query, header, cookie, body, or none for an argument that only expressions see. Default:
    /// path for a name in the path, none for one in `request.headers`, else query for GET, HEAD and
    /// DELETE, else body.
    #[serde(rename = "in")]
    pub location: Option<Location>,
    /// The name on the wire. Default: `name`.
    #[serde(rename = "as")]
    pub wire_name: Option<String>,
    /// How an array or object is written outside a JSON body, as in OpenAPI; json writes it as JSON
    /// text. Default: simple in a path or header, else form.
    pub style: Option<Style>,
    /// Whether each item is a parameter of its own, as in OpenAPI. Default: true for the form style.
    pub explode: Option<bool>,
    /// Makes the value the whole body instead of one of its fields. Default: false.
    #[serde(default)]
    pub whole_body: bool,
    /// Leaves `/`, `:` and the like unescaped in a path or query, as `{+name}` in `request.path` does.
    /// Default: false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_reserved: bool,
    /// Lets a string field of a JSON or multipart body be given a file instead. A call that gives one is
    /// sent as multipart. Default: false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub or_file: bool,
}

keyword! {
    #[derive(Default)]
    UnknownArguments {
        #[default]
        Refuse = "refuse",
        Ignore = "ignore",
    }
}

keyword! {
    ArgumentType {
        String = "string",
        Integer = "integer",
        Number = "number",
        Boolean = "boolean",
        Array = "array",
        Object = "object",
        Any = "any",
    }
}

keyword! {
    Location {
        Path = "path",
        Query = "query",
        Header = "header",
        Cookie = "cookie",
        Body = "body",
        None = "none",
    }
}

keyword! {
    Style {
        Form = "form",
        Simple = "simple",
        Label = "label",
        Matrix = "matrix",
        SpaceDelimited = "spaceDelimited",
        PipeDelimited = "pipeDelimited",
        TabDelimited = "tabDelimited",
        DeepObject = "deepObject",
        Json = "json",
    }
}
