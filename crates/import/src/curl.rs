//! Parses curl commands into recorded requests. It runs no command and opens no file that a command names.

mod shell;

use outrigger_formats::document;

use super::{
    openapi::Credential,
    recording::{Body, Error, MAX_REQUESTS, Pair, Recording, Request, essence, form, secret_of_user},
};

/// The short options that take a value, with their long names where those matter.
const SHORT: [(char, &str); 8] = [
    ('X', "request"),
    ('H', "header"),
    ('d', "data"),
    ('F', "form"),
    ('u', "user"),
    ('b', "cookie"),
    ('T', "upload-file"),
    ('A', "user-agent"),
];
const OTHER_SHORT: &str = "cCDeEKmoPQrtUwxyYz";
const LONG: &str = "request header data data-raw data-binary data-ascii data-urlencode json form form-string user \
    cookie upload-file url url-query oauth2-bearer aws-sigv4 user-agent referer output output-dir write-out max-time \
    connect-timeout proxy proxy-user proxy-header noproxy cert cert-type key key-type pass cacert capath config \
    cookie-jar dump-header resolve connect-to retry retry-delay retry-max-time max-redirs limit-rate range \
    interface unix-socket netrc-file ciphers trace trace-ascii stderr";

pub(super) fn read(bytes: &[u8]) -> Result<Recording, Error> {
    if bytes.len() > document::MAX_BYTES {
        return Err(document::Error::TooLarge.into());
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let is_curl = |word: &String| matches!(word.rsplit(['/', '\\']).next(), Some("curl" | "curl.exe"));
    let mut recording = Recording::default();
    for words in shell::commands(&text).ok_or(Error::OpenQuote)? {
        // A shell prompt or `sudo` may come before `curl`.
        if let Some(start) = words.iter().take(3).position(is_curl) {
            let request = Command::parse(&words[start + 1..]).request(&mut recording);
            recording.requests.push(request.ok_or(Error::NoUrl(recording.requests.len() + 1))?);
        }
    }
    match recording.requests.len() {
        0 => Err(Error::NotCurl),
        count if count > MAX_REQUESTS => Err(Error::TooManyRequests),
        _ => Ok(recording),
    }
}

#[derive(Default)]
struct Command<'w> {
    /// Each option's long name and value. A flag has an empty value.
    options: Vec<(&'w str, &'w str)>,
    operands: Vec<&'w str>,
}

impl<'w> Command<'w> {
    fn parse(words: &'w [String]) -> Self {
        let (mut command, mut words) = (Self::default(), words.iter().map(String::as_str));
        while let Some(word) = words.next() {
            if let Some(name) = word.strip_prefix("--") {
                let takes_value = LONG.split_whitespace().any(|it| it == name);
                let value = if takes_value { words.next().unwrap_or_default() } else { "" };
                command.options.push(name.split_once('=').unwrap_or((name, value)));
            } else if let Some(letters) = word.strip_prefix('-') {
                command.add_short(letters, &mut words);
            } else {
                command.operands.push(word);
            }
        }
        command
    }

    /// Parses a group of short options, as in `-sSX POST` and `-XPOST`.
    fn add_short(&mut self, letters: &'w str, words: &mut impl Iterator<Item = &'w str>) {
        for (at, letter) in letters.char_indices() {
            let name = SHORT.iter().find(|(it, _)| *it == letter).map(|(_, name)| *name);
            match letter {
                'G' => self.options.push(("get", "")),
                'I' => self.options.push(("head", "")),
                _ if name.is_some() || OTHER_SHORT.contains(letter) => {
                    let value = Some(&letters[at + 1..]).filter(|it| !it.is_empty()).or_else(|| words.next());
                    return self.options.extend(name.zip(value));
                }
                _ => {}
            }
        }
    }

    fn values(&self, is_name: impl Fn(&str) -> bool) -> impl Iterator<Item = &'w str> {
        self.options.iter().filter(move |(name, _)| is_name(name)).map(|(_, value)| *value)
    }

    fn last(&self, name: &str) -> Option<&'w str> {
        self.values(|it| it == name).last()
    }

    /// Picks the operand that looks most like a URL, since others may be values of unknown options.
    fn url(&self) -> Option<&'w str> {
        let find = |is_url: fn(&str) -> bool| self.operands.iter().copied().find(|it| is_url(it));
        let named = self.last("url").or_else(|| find(|it| it.contains("://")));
        named.or_else(|| find(|it| it.contains('/'))).or(self.operands.last().copied())
    }

    fn request(&self, recording: &mut Recording) -> Option<Request> {
        let data = self.options.iter().filter(|(name, _)| name.starts_with("data") || *name == "json");
        let data = Vec::from_iter(
            data.map(|&(name, it)| if name == "data-urlencode" { escaped(it) } else { it.into() }),
        );
        let parts: Vec<Pair> = self.values(|it| matches!(it, "form" | "form-string")).map(part).collect();
        let has = |name| self.last(name).is_some();
        let method = self.last("request").unwrap_or(match () {
            () if has("head") => "HEAD",
            () if has("upload-file") => "PUT",
            () if has("get") || (data.is_empty() && parts.is_empty()) => "GET",
            () => "POST",
        });
        let mut request = Request::new(method, self.url()?);
        let headers = self.values(|it| it == "header").filter_map(|it| it.split_once(':'));
        request.headers.extend(headers.map(|(name, value)| Pair::new(name, value)));
        request.headers.extend(self.last("cookie").map(|cookies| Pair::new("Cookie", cookies)));
        request.query.extend(self.values(|it| it == "url-query").flat_map(|it| form(&escaped(it))));
        self.add_credential(recording);
        if has("json") {
            request.assume_media_type("application/json");
        }

        let is_json = request.media_type().is_some_and(|it| it.ends_with("json"));
        let is_from_file =
            has("upload-file") || (!has("data-raw") && data.iter().any(|it| it.starts_with('@')));
        if has("get") {
            request.query.extend(form(&data.join("&")));
        } else if !parts.is_empty() {
            request.body = Body::Multipart(parts);
        } else if is_from_file {
            request.body = if is_json { Body::Json(serde_json::Value::Null) } else { Body::File };
        } else if !data.is_empty() {
            request.assume_media_type("application/x-www-form-urlencoded");
            request.set_body(&data.join("&"));
        }
        Some(request)
    }

    fn add_credential(&self, recording: &mut Recording) {
        if let Some(token) = self.last("oauth2-bearer") {
            recording.credentials.push(Credential::Bearer);
            recording.secrets.push(token.into());
        }
        let Some(user) = self.last("user") else { return };
        recording.secrets.extend(secret_of_user(user));
        match ["digest", "ntlm", "negotiate", "aws-sigv4"].into_iter().find(|it| self.last(it).is_some()) {
            Some(kind) => recording.notes.push(format!("A command signs in by {kind}; set upstream.auth.")),
            None => recording.credentials.push(Credential::Basic),
        }
    }
}

/// Escapes the value of `name=value`, as `--data-urlencode` does.
fn escaped(text: &str) -> String {
    let Some((name, value)) = text.split_once('=') else { return text.into() };
    format!("{name}={}", String::from_iter(form_urlencoded::byte_serialize(value.as_bytes())))
}

fn part(text: &str) -> Pair {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let (value, media_type) =
        value.split_once(";type=").map_or((value, None), |(it, kind)| (it, Some(essence(kind))));
    Pair { is_file: value.starts_with('@'), media_type, ..Pair::new(name, value.trim_matches('"')) }
}
