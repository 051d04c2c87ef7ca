use super::*;

#[test]
fn knows_a_page_by_its_start() {
    for page in ["<html>", "\r\n<!DOCTYPE HTML PUBLIC>", "<?xml version='1.0'?><!-- a > b --><HTML lang=en>"]
    {
        assert!(is_document(page), "{page}");
    }
    for other in ["", "<htmlish>", "<?xml", "<!--", "<orders/>", "a <html>", "<htmé>"] {
        assert!(!is_document(other), "{other}");
    }
}

#[test]
fn reads_as_a_person_would() {
    let page = Document::parse(
        "<title>A &amp; B</title><style>p{}</style><script>if (a<b) x()</script><nav><a href=/>Home</a></nav>
         <h1>No <b>such</b>\n order</h1><p>caf&eacute;<br>two<p hidden>secret</p><!-- note -->
         <table><tr><th>id<th>ok<th>x<tr><td><a href='/o?id=1'>1</a><td><td><p><img alt=yes></table>
         <pre>at a\n  at b</pre>",
    );
    assert_eq!(page.title().unwrap(), "A & B");
    assert_eq!(page.message(), "A & B\nNo such order\ncafé\ntwo\nid | ok | x\n1 | |\nat a\n  at b");
    assert_eq!(
        page.text(),
        "A & B\n[Home](/)\nNo such order\ncafé\ntwo\nid | ok | x\n[1](/o?id=1) | | yes\nat a\n  at b"
    );
}

#[test]
fn mends_markup_as_a_browser_does() {
    assert_eq!(Document::parse("<b>1<p>2</b>3</p><table>4<tr><td>5").text(), "1\n23\n4\n5");
}

#[test]
fn stops_at_its_limits() {
    let attributes = format!("<p {}>", "a ".repeat(40_000));
    for excess in ["<div>".repeat(100_000), "<template>".repeat(100_000), "<br>".repeat(110_000), attributes]
    {
        let page = Document::parse(&format!("<h1>Start</h1>{excess}end"));
        assert_eq!((page.is_whole, &*page.text()), (false, "Start"));
    }
    assert!(Document::parse(&"<p>word word".repeat(10_000)).is_whole);
}

#[test]
fn limits_the_copies_of_an_unclosed_element() {
    let many: String = (0..2000).map(|n| format!(" a{n}")).collect();
    for attributes in [many, format!(" href={}", "x".repeat(100_000))] {
        let page = Document::parse(&format!("<p><a{attributes}>{}", "<p>x".repeat(20_000)));
        assert!(!page.is_whole && page.text().len() < 17 << 20);
    }
}

#[test]
fn selects_elements() {
    let page = Document::parse(
        "<form id=f:1><input name=csrf value=x><b class='a b' lang=en-GB>b</b><i>i</i><u>u</u></form>
         <table><tr><th>h<tr><td>1<td><a href=/o.PDF>2</a><tr><td>3<td>4</table><script>a  = '<b>'</script>",
    );
    for (selector, expected) in [
        ("B.b.a, u", "b,u"),
        (r"#f\:1 > [name='csrf'] + *", "b"),
        ("b ~ *", "i,u"),
        ("[lang|=en]", "b"),
        ("a[href$='.pdf' i], [href^=o], [href*='']", "2"),
        ("table > tbody > tr:nth-child(n+2)", "1 | 2,3 | 4"),
        ("tr:nth-child(odd) :first-child", "h,3"),
        ("tr:last-of-type td:nth-last-child(-n + 1)", "4"),
        ("td:not(:has(a), :contains('3'))", "1,4"),
        ("tr :only-child", "h,2"),
        ("tr:has(td > a)", "1 | 2"),
        (r"#f\3a 1 i", "i"),
        ("a:hover", ""),
        ("td:only-text", "1,3,4"),
        ("td:has-text('2')", "2"),
        ("script", "a  = '<b>'"),
    ] {
        let selector = Selector::parse(selector).unwrap();
        assert_eq!(page.select(&selector).map(|it| it.text()).collect::<Vec<_>>().join(","), expected);
    }
    for bad in ["", "a,", "a >", "a[", "a[b=", "a:hoover", "a)", ":nth-child()", "a::before", "é]"] {
        assert!(Selector::parse(bad).is_err(), "{bad}");
    }
    assert!(Selector::parse("é > b!c").err().unwrap().ends_with("near character 6"));
}

#[test]
fn elements_inside_others_share_their_markup() {
    let page = Document::parse(&format!("{}{}", "<div>".repeat(200), "x".repeat(100_000)));
    let (markup, ranges) = markup(&Vec::from_iter(page.select(&Selector::parse("div").unwrap())));
    assert_eq!((markup.len(), ranges.len()), (200 * "<div></div>".len() + 100_000, 200));
    assert_eq!(ranges[199].len(), "<div></div>".len() + 100_000);
}

#[test]
fn takes_what_css_lacks() {
    let page = Document::parse(
        "<p id=1 class=2col>John\n <b>Smith</b><p data-n=7 title='a.1=#2'>Jo&nbsp;Ann (it's)<script>Smith</script>",
    );
    for (selector, expected) in [
        ("p:contains('John Smith')", "John Smith"),
        (r"p:CONTAINS( 'Jo Ann (it\'s)' )", "Jo Ann (it's)"),
        ("p:not(:contains(Smith))", "Jo Ann (it's)"),
        ("p:contains(Jo):has(:contains(\"mith\"))#1.2col", "John Smith"),
        ("[data-n = 7][title='a.1=#2']", "Jo Ann (it's)"),
    ] {
        let found = Vec::from_iter(page.select(&Selector::parse(selector).unwrap()));
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.text())), [expected], "{selector}");
        assert_eq!(found[0].attributes().count(), 2, "{selector}");
    }
}

#[test]
fn selects_by_state() {
    let page = Document::parse(
        "<select><option>a<option selected>b</select><button>c</button><button disabled>d</button>",
    );
    let selector = Selector::parse(":checked, :disabled").unwrap();
    assert_eq!(page.select(&selector).map(|it| it.text()).collect::<Vec<_>>(), ["b", "d"]);
}

#[test]
fn survives_the_largest_selectors() {
    let page = Document::parse(&"<div>".repeat(250));
    let nested = |depth| format!("{}div{}", ":is(".repeat(depth), ")".repeat(depth));
    for (selector, count) in [(nested(70), 250), ("* ".repeat(512), 0), ("div:has(div div p)".into(), 0)] {
        assert_eq!(page.select(&Selector::parse(&selector).unwrap()).count(), count);
    }
    assert!(Selector::parse(&":not(".repeat(200)).is_err());
    assert!(Selector::parse(&"a".repeat(1025)).is_err());
}
