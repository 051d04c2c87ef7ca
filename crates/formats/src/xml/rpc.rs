//! Converts between XML-RPC messages and plain JSON, in which a struct is an object.

use serde_json::{Value, json};

use super::scanner::{Scanner, Tag};
use crate::json;

/// The value of a `methodResponse` or of its fault, as JSON. `text` is known to be well formed.
pub fn value(text: &str) -> Result<String, String> {
    let mut scanner = Scanner::new(text);
    // The name, the text and the children's JSON of each open element.
    let mut parents: Vec<(&str, String, Vec<String>)> = Vec::new();
    let mut current = ("", String::new(), Vec::new());
    loop {
        let (text, tag) = scanner.next().map_err(|cause| cause.to_string())?;
        current.1.push_str(text);
        match tag {
            Tag::Start(tag) if parents.is_empty() && tag.local != "methodResponse" => {
                return Err("it is not an XML-RPC methodResponse".into());
            }
            Tag::Start(tag) => {
                parents.push(std::mem::replace(&mut current, (tag.local, String::new(), Vec::new())));
            }
            Tag::End => {
                let (name, text, children) =
                    std::mem::replace(&mut current, parents.pop().unwrap_or_default());
                let json = element(name, &text, children);
                current.2.push(json.ok_or_else(|| format!("its <{name}> is not valid XML-RPC"))?);
            }
            Tag::Eof => return Ok(current.2.concat()),
        }
    }
}

fn element(name: &str, text: &str, mut children: Vec<String>) -> Option<String> {
    Some(match (name, &children[..]) {
        ("string" | "name" | "value", []) => json::string(text),
        ("int" | "i1" | "i2" | "i4" | "i8" | "biginteger", []) => {
            text.trim().parse::<i128>().ok()?.to_string()
        }
        ("double" | "float" | "bigdecimal", []) if json::is_number(text.trim()) => text.trim().into(),
        ("double" | "float" | "bigdecimal", []) => Value::from(text.trim().parse::<f64>().ok()?).to_string(),
        ("boolean", []) => match text.trim() {
            "1" | "true" => "true".into(),
            "0" | "false" => "false".into(),
            _ => return None,
        },
        ("dateTime.iso8601" | "dateTime" | "base64", []) => {
            json::string(&text.split_ascii_whitespace().collect::<String>())
        }
        ("nil" | "params" | "param" | "methodResponse", []) => "null".into(),
        ("array", []) => "[]".into(),
        ("value" | "array" | "param" | "params" | "fault" | "methodResponse", [_]) => children.pop()?,
        ("data" | "params", _) => format!("[{}]", children.join(",")),
        ("name", _) => return None,
        ("member", [name, value]) if name.starts_with('"') => format!("{name}:{value}"),
        ("struct", _) => format!("{{{}}}", children.join(",")),
        _ => return None,
    })
}

/// The `methodCall` for `{methodName, params}`.
pub fn call(call: &Value) -> Result<String, String> {
    let is_known =
        call.as_object().is_some_and(|it| it.keys().all(|key| key == "methodName" || key == "params"));
    let params = match (&call["methodName"], &call["params"]) {
        (Value::String(_), Value::Null) if is_known => &[][..],
        (Value::String(_), Value::Array(params)) if is_known => params,
        _ => return Err(r#"an XML-RPC call is {methodName: "a.b", params: [...]}"#.into()),
    };
    let params: Value = params.iter().map(|param| json!({"value": typed(param)})).collect();
    let document = json!({"methodCall": {"methodName": call["methodName"], "params": {"param": params}}});
    super::write(&document).map_err(|error| error.to_string())
}

/// The content of a `<value>`. `$base64`, `$dateTime` and `$double` objects select types that JSON lacks.
fn typed(value: &Value) -> Value {
    match value {
        Value::Null => json!({"nil": ""}),
        Value::Bool(flag) => json!({"boolean": u8::from(*flag)}),
        Value::Number(number) if number.as_str().parse::<i32>().is_ok() => json!({"int": number}),
        Value::Number(number) if number.is_i64() => json!({"i8": number}),
        Value::Number(number) => json!({"double": number}),
        Value::String(text) => json!({"string": text}),
        Value::Array(items) => {
            json!({"array": {"data": {"value": items.iter().map(typed).collect::<Value>()}}})
        }
        Value::Object(members) => {
            let only = members.iter().next().filter(|_| members.len() == 1);
            match only.filter(|(_, it)| it.is_string() || it.is_number()).map(|(name, it)| (&**name, it)) {
                Some(("$base64", text)) => json!({"base64": text}),
                Some(("$dateTime", text)) => json!({"dateTime.iso8601": text}),
                Some(("$double", number)) => json!({"double": number}),
                _ => {
                    let members =
                        members.iter().map(|(name, value)| json!({"name": name, "value": typed(value)}));
                    json!({"struct": {"member": members.collect::<Value>()}})
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_comes_back_as_it_went() {
        let params = json!([{"<a>": [1, -5_000_000_000i64, 1.5, true, null, " x\r\n&", "", [], {}]}, [[1]]]);
        let sent = call(&json!({"methodName": "m", "params": params})).unwrap();
        assert!(sent.contains("<value><int>1</int></value><value><i8>-5000000000</i8></value>"), "{sent}");
        let echo = sent.replace("methodCall", "methodResponse").replace("<methodName>m</methodName>", "");
        assert_eq!(value(&echo).unwrap(), params.to_string());

        let bytes = call(&json!({"methodName": "m", "params": [{"$base64": "YQ=="}]})).unwrap();
        assert!(bytes.contains("<param><value><base64>YQ==</base64></value></param>"), "{bytes}");
        for bad in [json!([]), json!({"params": []}), json!({"methodName": "m", "param": []})] {
            assert!(call(&bad).is_err(), "{bad}");
        }
    }
}
