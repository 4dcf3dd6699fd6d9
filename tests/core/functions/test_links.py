import pytest

from tests.core.functions.support import value_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See https://a.org/x?y=1&z=2#top.", ["https://a.org/x?y=1&z=2#top"]),
        ("At a.org, WWW.B.COM/x or a.org!", ["a.org", "WWW.B.COM/x"]),
        ("(see https://a.org/wiki/Rust_(game))", ["https://a.org/wiki/Rust_(game)"]),
        ("[a.org](https://b.org)![](//c.org/p.png)", ["a.org", "https://b.org", "//c.org/p.png"]),
        ("[x](https&#58;//a&#46;org) [top](#top)", ["https&#58;//a&#46;org"]),
        ("""<a href="/out">x</a> <https://b.org>""", ["/out", "https://b.org"]),
        ("**a.org** _b.org_ `c.org` 'd.org/x'", ["a.org", "b.org", "c.org", "d.org/x"]),
        ("10.0.0.1:8080/x http://[::1]/y", ["10.0.0.1:8080/x", "http://[::1]/y"]),
        ("bücher.de пример.рф shop.co.za", ["bücher.de", "пример.рф", "shop.co.za"]),
        ("a.example/x a.xn--p1ai", ["a.example/x", "a.xn--p1ai"]),
        ("请访问a.com获取 a.org.Thanks", ["请访问a.com获取", "a.org.Thanks"]),
        ("mailto:bo@a.org ftp://files/x", ["mailto:bo@a.org", "ftp://files/x"]),
        ("https://a.org@b.org a.org@b.org/x", ["https://a.org@b.org", "a.org@b.org/x"]),
        ("https://a.org)x@b.org", ["https://a.org", "x@b.org"]),
        ("Mail bo.li@a.org, e.g. about report.pdf, v1.2.3 or 19.99. Note: and/or", []),
        (None, []),
    ],
)
def test_the_links_in_a_text(text, expected):
    assert value_of("links(text)", text=text) == expected


def test_only_text_is_searched():
    with pytest.raises(ValueError, match="links takes text"):
        value_of("links(text)", text=["a.org"])
