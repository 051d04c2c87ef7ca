use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cache, Pagination, Request, Response, schema};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = schema::exactly_one_of(&["request", "text"])))]
pub struct Resource {
    /// The name that grants refer to: 1 to 64 letters, digits, `_` or `-`.
    pub name: String,
    /// A name for people.
    pub title: Option<String>,
    /// Tells the model what the resource holds.
    pub description: Option<String>,
    /// A fixed URI, or a template such as `knowledge-base://articles/{id}`. Each variable goes in the
    /// request's path if it is named there, else in its query.
    pub uri: String,
    /// The content's media type. Default: the type of the result.
    pub mime_type: Option<String>,
    /// The GET request that reads it.
    pub request: Option<Request>,
    /// Fixed content, in place of a request.
    pub text: Option<String>,
    /// How the upstream's answer becomes the content.
    #[serde(default)]
    pub response: Response,
    /// How long a read may take. Default: `upstream.timeout`.
    pub timeout: Option<String>,
    /// Keeps the content for a while.
    pub cache: Option<Cache>,
    /// Fetches the pages of a list and joins them.
    pub pagination: Option<Pagination>,
    /// How often to look for a change while a client is subscribed, such as `10s`. Without it,
    /// subscribers are not told of changes.
    pub poll: Option<String>,
}
