//! `outrigger call`: calls one tool. Its user can read the Secrets, so it needs no grant or confirmation.

use std::{
    ffi::OsString,
    io::Write,
    path::{Path, PathBuf},
};

use clap::Args;
use outrigger_crds::test::Case;
use outrigger_formats::json;
use outrigger_rest::{Content, Outcome};
use outrigger_sidecar::workbench::{Error, LocalClient, Refusal, ToolResult, Workbench};
use serde_json::{Map, Value};

use super::{Failure, Impersonation, Manifest, print, record, trace};

#[derive(Args)]
#[command(mut_arg("files", |files| files.num_args(1)))]
pub struct CallTool {
    #[command(flatten)]
    manifest: Manifest,
    #[command(flatten)]
    caller: Impersonation,
    /// The tool's name
    tool: String,
    /// Its arguments. A value is JSON, unless the argument is a string
    #[arg(value_name = "NAME=VALUE")]
    arguments: Vec<String>,
    /// Show the request, with secrets masked, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Show each request, raw answer and step on stderr, with secrets masked
    #[arg(long, conflicts_with = "dry_run")]
    trace: bool,
    /// Add this call to FILE as a McpTest, for `outrigger test`
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    record: Option<PathBuf>,
}

/// Inserts `-f` before each extra file, so that `call -f a.yaml b.yaml TOOL` works like the other commands. A
/// file is told from a tool by its dot or slash, which no tool name has.
pub fn separate_files(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut all: Vec<OsString> = Vec::new();
    for word in words {
        let follows_file = matches!(&all[..], [_, command, .., flag, _] if command == "call" && (flag == "-f" || flag == "--file"));
        if follows_file && word.to_string_lossy().contains(['.', '/']) && Path::new(&word).exists() {
            all.push("-f".into());
        }
        all.push(word);
    }
    all
}

impl CallTool {
    pub async fn run(self) -> Result<(), Failure> {
        let workbench = self.manifest.load(self.record.is_some()).await?;
        let local = match self.dry_run {
            true => workbench.dry_client(None, &self.caller.act_as()).await?,
            false => workbench.client(None, &self.caller.act_as()).await?,
        };
        let done = self.call(&workbench, &local).await;
        local.close().await;
        done
    }

    async fn call(&self, workbench: &Workbench, local: &LocalClient) -> Result<(), Failure> {
        let arguments = parse_arguments(&local.input_schema(&self.tool).await, &self.arguments)?;
        let documents = workbench.interceptor.trace.take();
        if self.trace || self.record.is_some() {
            workbench.interceptor.trace.begin(None);
        }
        let called = local.call(&self.tool, arguments.clone()).await;
        let events = workbench.interceptor.trace.take();
        if self.trace {
            events.iter().for_each(|event| eprintln!("{}\n", trace::describe(event)));
        }
        let called = called.map_err(|error| match error {
            Error::Refused(Refusal::UnknownTool(name)) => {
                Failure::new(format!("no tool is named {name:?}; `outrigger tools` lists them"))
            }
            error => error.into(),
        })?;
        let recorded = self.record.as_deref().map(|path| {
            let client = self.caller.client.clone();
            let case = Case { tool: self.tool.clone(), arguments, client, ..Case::default() };
            // An MCP upstream's messages cannot be replayed, so only the result is kept, for `test --live`.
            let (documents, events) =
                if workbench.relays_a_server() { (&[][..], &[][..]) } else { (&*documents, &*events) };
            let test = record::test(local.connection_id(), case, &called, documents, events)?;
            record::append(path, &test, &local.redactor())
        });
        // The call was made, so its result is shown even if it could not be recorded.
        let shown = match called {
            ToolResult::Outcome(outcome) => show(outcome),
            ToolResult::Relayed(result) => show_relayed(&result),
        };
        recorded.transpose().and(shown)
    }
}

fn parse_arguments(schema: &Value, words: &[String]) -> Result<Map<String, Value>, Failure> {
    let mut arguments = Map::new();
    for word in words {
        let (name, text) =
            word.split_once('=').ok_or_else(|| Failure::new(format!("{word:?} is not NAME=VALUE")))?;
        let types = &schema["properties"][name]["type"];
        let takes_text =
            types == "string" || types.as_array().is_some_and(|types| types.contains(&"string".into()));
        // A file's content may itself be JSON, so only an object with `base64` or `text` is parsed.
        let takes_a_file = schema["properties"][name]["anyOf"][1]["properties"]["base64"].is_object();
        let parsed = json::parse(text)
            .ok()
            .filter(|value: &Value| !takes_a_file || value.get("base64").or(value.get("text")).is_some())
            .filter(|value: &Value| !takes_text || (value.is_null() && types.is_array()));
        if arguments.insert(name.into(), parsed.unwrap_or_else(|| text.into())).is_some() {
            return Err(Failure::new(format!(
                r#"{name} is given twice; write a list as {name}='["a","b"]'"#
            )));
        }
    }
    Ok(arguments)
}

fn show(outcome: Outcome) -> Result<(), Failure> {
    outcome.summary.texts(false).for_each(|notice| eprintln!("note: {notice}"));
    let notice = String::from_iter(outcome.summary.texts(true).map(|notice| format!("{notice}\n")));
    match outcome.content {
        Content::Text { text, .. } if outcome.summary.cause.is_some() => Err(Failure::new(notice + &text)),
        Content::Text { text, .. } => print(notice + &text),
        Content::Binary { bytes, .. } => {
            eprint!("{notice}");
            Ok(std::io::stdout().write_all(&bytes)?)
        }
    }
}

/// Prints an MCP upstream's result: text blocks as they are, and other blocks as JSON.
fn show_relayed(result: &Value) -> Result<(), Failure> {
    let blocks = result["content"].as_array().into_iter().flatten();
    let lines = blocks.map(|block| block["text"].as_str().map_or_else(|| block.to_string(), String::from));
    let text = Vec::from_iter(lines).join("\n");
    if result["isError"] == true { Err(Failure::new(text)) } else { print(text) }
}
