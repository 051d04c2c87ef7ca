use http::Uri;

use super::*;

fn signer(service: &str, secret_key: &str) -> SigV4 {
    SigV4 {
        region: "us-east-1".into(),
        service: service.into(),
        key_id: HeaderValue::from_static("AKIDEXAMPLE"),
        secret_key: Secret::new(secret_key),
        session_token: None,
    }
}

fn signed(signer: &SigV4, time: &str, request: http::request::Builder, body: &'static str) -> String {
    let mut request = request.header("traceparent", "unsigned").body(Bytes::from(body)).unwrap();
    signer.sign(&mut request, humantime::parse_rfc3339(time).unwrap()).unwrap();
    request.headers()[header::AUTHORIZATION].to_str().unwrap().to_owned()
}

#[test]
fn gives_the_signatures_of_the_s3_manual() {
    let signer = signer("s3", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY");
    let url = |target| format!("https://examplebucket.s3.amazonaws.com{target}");
    let put = Request::put(url("/test$file.text"))
        .header("date", "Fri, 24 May 2013 00:00:00 GMT")
        .header("x-amz-storage-class", "REDUCED_REDUNDANCY");
    let get = Request::get(url("/test.txt")).header("range", "bytes=0-9");
    let [lifecycle, list] = ["/?lifecycle", "/?prefix=J&max-keys=2"].map(url).map(Request::get);
    for (request, body, signature) in [
        (get, "", "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"),
        (put, "Welcome to Amazon S3.", "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"),
        (lifecycle, "", "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"),
        (list, "", "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"),
    ] {
        let header = signed(&signer, "2013-05-24T00:00:00Z", request, body);
        assert!(header.ends_with(signature), "{header} should end with {signature}");
    }
}

#[test]
fn gives_the_signatures_of_the_aws_test_suite() {
    let signer = signer("service", "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY");
    let vanilla = "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31";
    let sorted = "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500";
    for (method, target, signature) in [
        ("GET", "/", vanilla),
        ("GET", "//", vanilla),
        ("GET", "/example1/example2/../..", vanilla),
        ("GET", "/?Param2=value2&Param1=value1", sorted),
        ("POST", "/", "5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b"),
    ] {
        let request = Request::builder().method(method).uri(format!("https://example.amazonaws.com{target}"));
        let expected = format!(
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request, \
             SignedHeaders=host;x-amz-date, Signature={signature}"
        );
        assert_eq!(signed(&signer, "2015-08-30T12:36:00Z", request, ""), expected, "{target}");
    }
}

#[test]
fn escapes_a_key_once_and_any_other_path_twice() {
    let url = Uri::from_static("/a%20b//c:%c3%a9+/?b=1+2&a-b=%7e&a=z,&a=y=&acl");
    let (s3, other) = (canonical::Target::new(&url, true), canonical::Target::new(&url, false));
    assert_eq!(s3.path, "/a%20b//c%3A%C3%A9%2B/");
    assert_eq!(s3.query, "a=y%3D&a=z%2C&a-b=~&acl=&b=1%202");
    assert_eq!(s3.sent, "/a%20b//c%3A%C3%A9%2B/?b=1%202&a-b=~&a=z%2C&a=y%3D&acl");
    assert_eq!(other.path, "/a%2520b/c%3A%25c3%25a9%2B/");
    assert_eq!(other.sent, "/a%20b//c:%c3%a9+/?b=1%202&a-b=~&a=z%2C&a=y%3D&acl");
}

#[test]
fn joins_the_values_of_a_header_and_their_spaces() {
    let request = Request::builder().header("x-amz-a", " 1   2 ").header("host", "h").header("x-amz-a", "0");
    let (names, lines) = canonical::headers(request.headers_ref().unwrap());
    assert_eq!((&*names, &*lines), ("host;x-amz-a", &b"host:h\nx-amz-a:1 2,0\n"[..]));
}
