//! Turns a link to the next page into a URL of the upstream. Credentials go with every request, so no other
//! origin is ever asked.

use url::{Position, Url};

use super::query;

/// The URL to ask for `link`, which came with the page at `url`. `base` is `upstream.url`.
pub(super) fn resolve(base: &Url, url: &Url, link: &str) -> Result<Url, String> {
    let linked =
        url.join(link).map_err(|error| format!("the link to the next page is not a URL: {error}"))?;
    if !matches!(linked.scheme(), "http" | "https") {
        return Err("the link to the next page is not an HTTP URL".into());
    }
    // A service behind a proxy writes its public address, whose path may also start differently.
    let is_public = linked[..Position::BeforePath] != url[..Position::BeforePath];
    let is_same_list = is_public
        && own_path(base, url).is_some_and(|own| linked.path().trim_end_matches('/').ends_with(own))
        && linked.query() != url.query();
    let mut next = url.clone();
    if !is_same_list {
        next.set_path(linked.path());
    }
    next.set_query(linked.query());
    Ok(query::keeping(next, url, base))
}

/// The end of the path of `url` that names the list: what follows the path of `base`, or else its last segment.
fn own_path<'a>(base: &Url, url: &'a Url) -> Option<&'a str> {
    let path = url.path().trim_end_matches('/');
    let own = path.strip_prefix(base.path().trim_end_matches('/')).filter(|own| own.starts_with('/'));
    own.or_else(|| path.get(path.rfind('/')?..))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(base: &str, page: &str, link: &str) -> Result<String, String> {
        let [base, page] = [base, page].map(|end| Url::parse(&format!("http://shop/api{end}")).unwrap());
        let url = resolve(&base, &page, link)?;
        Ok(url.as_str().strip_prefix("http://shop").unwrap().into())
    }

    #[test]
    fn asks_the_upstream_whatever_origin_a_link_names() {
        for (link, expected) in [
            ("https://shop/api/list?p=2#top", "/api/list?p=2"),
            ("//shop:81/api/list?p=2", "/api/list?p=2"),
            ("http://a:b@shop/api/list?p=2", "/api/list?p=2"),
            ("https://www.example/erp/v1/list?p=2", "/api/list?p=2"),
            ("https://www.example/api?pages=a", "/api?pages=a"),
            ("https://www.example/api/2/list?p=1", "/api/2/list?p=1"),
            ("https://www.example//other.example/x", "//other.example/x"),
            ("/v2/list?p=2", "/v2/list?p=2"),
        ] {
            assert_eq!(next("", "/list?p=1", link).unwrap(), expected, "{link}");
        }
        assert!(next("", "", "blob:http://shop/").unwrap_err().contains("not an HTTP URL"));
    }

    #[test]
    fn keeps_the_path_only_if_a_link_names_the_same_list() {
        for (page, link, expected) in [
            ("/shards/1/rows", "https://www.example/erp/shards/1/rows/?p=2", "/api/shards/1/rows?p=2"),
            ("/shards/1/rows", "https://www.example/api/shards/2/rows?p=0", "/api/shards/2/rows?p=0"),
            ("", "https://www.example/erp/api?p=2", "/api?p=2"),
            ("", "https://www.example/api/more?p=2", "/api/more?p=2"),
        ] {
            assert_eq!(next("", page, link).unwrap(), expected, "{link}");
        }
    }

    #[test]
    fn keeps_the_query_of_the_upstream_url() {
        for (link, expected) in [
            ("list?$skiptoken=a%20b", "?$skiptoken=a%20b&client=200&tag=a&tag=b%20c"),
            ("list?client=001&p=2&tag=a", "?p=2&client=200&tag=a&tag=b%20c"),
            ("list?%63lient=200&client=1&tag=a&tag=b+c", "?tag=a&tag=b+c&client=200"),
            ("list?tag=a&client=200&p=2&tag=b+c", "?tag=a&client=200&p=2&tag=b+c"),
            ("list", "?client=200&tag=a&tag=b%20c"),
        ] {
            // The tool's own path has added a `tag`.
            let next = next("?client=200&tag=a", "/list?client=200&tag=a&tag=b%20c&p=1", link);
            assert_eq!(next.unwrap(), format!("/api/list{expected}"));
        }
    }
}
