//! Builds the API server client, with a filter that keeps one bad spec from breaking a whole list.
//!
//! serde_json cannot read a spec as a `RawValue` if an object in it starts with serde_json's private marker
//! key. The whole list would fail, so one connection could block all others. The filter lowercases one letter
//! of that key. The list then parses, and the key is still reserved, so only that spec is rejected.

use bytes::Bytes;
use http::Response;
use http_body_util::BodyExt;
use kube::{
    Client, Config,
    client::{ClientBuilder, DynBody},
};
use outrigger_formats::json::RAW_VALUE_START;
use tower::util::MapResponseLayer;

const UNREADABLE: &[u8] = RAW_VALUE_START.as_bytes();

pub async fn connect() -> kube::Result<Client> {
    let config = Config::infer().await.map_err(kube::Error::InferConfig)?;
    let readable = MapResponseLayer::new(|response: Response<Box<DynBody>>| {
        let mut respeller = Respeller::default();
        response.map(|body| body.map_frame(move |frame| frame.map_data(|chunk| respeller.respell(chunk))))
    });
    Ok(ClientBuilder::try_from(config)?.with_layer(&readable).build())
}

#[derive(Default)]
struct Respeller {
    /// How many bytes of the marker key were matched at the end of the previous chunk.
    matched: usize,
}

impl Respeller {
    fn respell(&mut self, chunk: Bytes) -> Bytes {
        let mut chunk = Vec::from(chunk);
        for byte in &mut chunk {
            let goes_on = UNREADABLE.get(self.matched) == Some(byte);
            self.matched = if goes_on { self.matched + 1 } else { usize::from(*byte == b'{') };
            if self.matched == UNREADABLE.len() {
                byte.make_ascii_lowercase();
            }
        }
        chunk.into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{json, value::RawValue};

    use super::*;

    #[test]
    fn changes_only_that_key_wherever_a_chunk_ends() {
        let object = |name| json!({format!("$serde_json::private::{name}"): "1"});
        let spec = |name| json!(["{", object(name), object("RawValue").to_string()]).to_string();
        let sent = spec("RawValue");
        assert!(serde_json::from_str::<&RawValue>(&sent).is_err());
        for length in 1..=sent.len() {
            let mut respeller = Respeller::default();
            let chunks = sent.as_bytes().chunks(length).map(Bytes::copy_from_slice);
            let read = Vec::from_iter(chunks.flat_map(|chunk| respeller.respell(chunk)));
            assert_eq!(serde_json::from_slice::<&RawValue>(&read).unwrap().get(), spec("rawValue"));
        }
    }
}
