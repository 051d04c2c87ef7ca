use super::*;

fn read(lines: &[&[u8]]) -> Result<Option<Challenge>, String> {
    let lines = lines.iter().map(|line| (WWW_AUTHENTICATE, HeaderValue::from_bytes(line).unwrap()));
    Challenge::first_usable(&lines.collect())
}

fn answer(lines: &[&[u8]], password: &str, request: &Request<Bytes>, cnonce: &str, count: u32) -> String {
    let user = User { name: "Mufasa".into(), password: Secret::new(password) };
    let answer = read(lines).unwrap().unwrap().answer(&user, request, cnonce, count).unwrap();
    answer.header.as_bytes().iter().map(|byte| char::from(*byte)).collect()
}

#[test]
fn gives_the_answers_of_rfc_7616() {
    let request = Request::get("/dir/index.html").body(Bytes::new()).unwrap();
    for (algorithm, response) in [
        ("MD5", "8ca523f5e9506fed4657c9700eebdbec"),
        ("SHA-256", "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"),
    ] {
        let line = format!(
            "Digest realm=\"http-auth@example.org\", qop=\"auth, auth-int\", algorithm={algorithm}, \
             nonce=\"7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v\""
        );
        let cnonce = "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ";
        let header = answer(&[line.as_bytes()], "Circle of Life", &request, cnonce, 1);
        assert!(header.contains(response), "{header}");
    }
}

/// The values were computed with Python's hashlib.
#[test]
fn answers_each_variant() {
    let request = Request::post("http://host/a?b=1").body(Bytes::from("body")).unwrap();
    for (rest, response) in [
        ("", "57c2f27dda31f4579c11adb7041f2cf6"),
        (", algorithm=md5-sess, qop=auth", "7342283305779619377f6bc321386a2c"),
        (", qop=auth-int", "f686375ecd09c2017729532d27ffa4f2"),
        (
            ", algorithm=SHA-256-sess, qop=auth-int",
            "374e4296136d6e8a7ef971d630dae4f319d101a9e5fced8d18acfe17cb4c4b16",
        ),
        (
            ", algorithm=SHA-512-256, qop=auth",
            "d60717dbad54c603dbe333dffbcb2e026dcbd72b221be5602b35649611bd1027",
        ),
    ] {
        let header = answer(&[format!("Digest realm=r, nonce=n{rest}").as_bytes()], "pw", &request, "c", 26);
        assert!(header.contains(response), "{header}");
        assert_eq!(header.contains("nc=0000001a"), !rest.is_empty(), "{header}");
    }
}

#[test]
fn takes_the_first_challenge_that_it_can_and_repeats_its_bytes() {
    let lines: [&[u8]; 3] = [
        b"Negotiate YII=",
        b"Basic realm=\"a, Digest b\", Digest nonce=1, algorithm=SHA3, digest REALM=\"f\xfcr \\\"x\\\"\", nonce=\"%41\", opaque=\"\"",
        b"Digest realm=last, nonce=3",
    ];
    let header = answer(&lines, "pw", &Request::default(), "c", 1);
    let start = r#"Digest username="Mufasa", realm="für \"x\"", nonce="%41", uri="/""#;
    assert!(header.starts_with(start), "{header}");
    assert!(header.ends_with(r#"opaque="""#), "{header}");
}

#[test]
fn hashes_the_name_when_asked_to() {
    let header = answer(&[b"Digest realm=r, nonce=n, userhash=true"], "pw", &Request::default(), "c", 1);
    assert!(header.contains("f22c6a3b9a5760c7952710252a94d0f4"), "{header}");
    assert!(header.ends_with("userhash=true"), "{header}");
}

#[test]
fn says_what_it_cannot_answer() {
    let offered = read(&[b"Basic realm=a", b"Digest nonce=1, qop=auth-conf", b"Digest realm=a"]).err();
    assert_eq!(offered.unwrap(), "Basic, or Digest with the qop auth-conf, or Digest without a nonce");
    assert!(read(&[]).unwrap().is_none());
}
