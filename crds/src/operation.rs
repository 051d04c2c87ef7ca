//! The settings that tools and resources share: the request, response handling, caching and pagination.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Location, Method, keyword::keyword};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Request {
    /// The HTTP method, such as POST or PROPFIND. Default: GET.
    #[serde(default)]
    pub method: Method,
    /// Added to `upstream.url`. `{name}` stands for an argument, and a fixed query may follow, as in
    /// `/orders/{id}?expand=lines`.
    pub path: String,
    /// Headers for this request, such as `Accept` or `SOAPAction`. `{name}` in a value stands for an
    /// argument. Secrets go in `upstream.headers`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// How the body is written: json, form, multipart, xml, xmlrpc, text, or a media type such as
    /// `application/soap+xml`. Default: json.
    pub content_type: Option<String>,
    /// A jq expression over `$args` whose value is sent in place of the body arguments.
    pub body: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Response {
    /// A jq expression that makes the result. `.` is the decoded body; `$args`, `$status` and
    /// `$headers` are bound.
    pub transform: Option<String>,
    /// A jq expression that finds an error in a 2xx answer. Any value but null or false becomes an
    /// error result that carries it.
    pub error_when: Option<String>,
    /// Indents JSON results. Default: false.
    pub pretty: bool,
    /// Reads the body as json, xml, csv, text or binary, whatever it claims to be. html gives a page's
    /// readable text, and xmlrpc an XML-RPC answer's plain value. Default: by its Content-Type.
    pub format: Option<Format>,
    /// The body's character set, such as `windows-1252`, whatever it claims. Default: the one that it
    /// declares, else UTF-8.
    pub charset: Option<String>,
    /// The character between the fields of a CSV body. Default: a comma.
    pub delimiter: Option<String>,
    /// How many lines of a CSV body come before its header, such as a title. Default: 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_rows: Option<u16>,
    /// Statuses besides 2xx that are an answer and not an error, such as 404 or 409.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accept_status: Vec<u16>,
    /// Follows redirects within the upstream's origin. Default: true, unless `acceptStatus` lists a
    /// redirect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_redirects: Option<bool>,
}

keyword! {
    Format {
        Json = "json",
        Xml = "xml",
        Csv = "csv",
        Text = "text",
        Binary = "binary",
        Html = "html",
        XmlRpc = "xmlrpc",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Cache {
    /// How long a result is kept, such as `5s`. A write through the connection ends it sooner.
    pub ttl: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Pagination {
    /// How the next page is found: link (the answer's standard next link, or the URL that `next` gives),
    /// cursor, page or offset.
    #[serde(rename = "type")]
    pub kind: PaginationType,
    /// The parameter that carries the cursor, page number or offset. In the body it is a path such as
    /// `variables.after`. Default: the type's name.
    pub parameter: Option<String>,
    /// Where the parameter goes: query or body. Default: where its argument goes, or else query.
    #[serde(default, rename = "in", skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// A jq expression that gives a page's items as an array. Default: `.`
    pub items: Option<String>,
    /// A jq expression that gives the next cursor or URL, and null on the last page.
    pub next: Option<String>,
    /// The number of the first page or offset. Default: 1 for page, 0 for offset.
    pub start: Option<u32>,
    /// How many pages one call fetches. The result says when more remain. Default: 10; at most 100.
    pub max_pages: Option<u16>,
}

keyword! {
    #[derive(Default)]
    PaginationType {
        #[default]
        Link = "link",
        Cursor = "cursor",
        Page = "page",
        Offset = "offset",
    }
}
