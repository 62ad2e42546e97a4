"""These requests go straight to the app, and nothing reaches a socket."""

import re

import pytest

from consift import InputError

TOKEN = {"Authorization": "Bearer s3cret"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "server.invalid"])
def test_any_address_but_loopback_needs_a_token(make_api, host):
    with pytest.raises(InputError, match="needs a token"):
        make_api(host=host)


def test_every_route_with_data_needs_the_token(make_api):
    api = make_api(token="s3cret")
    rules = [r for r in api.app.url_map.iter_rules() if r.rule.startswith(("/v1", "/metrics"))]
    assert len(rules) > 10

    for rule in rules:
        for method in rule.methods:
            response = api.http.open(re.sub("<.*?>", "x", rule.rule), method=method)
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    "given", ["Bearer s3cre", "Bearer s3crett", "Basic s3cret", "Bearer é", ""]
)
def test_only_the_very_token_passes(make_api, given):
    http = make_api(token="s3cret").http

    assert http.get("/v1/jobs", headers={"Authorization": given}).status_code == 401
    assert http.get("/v1/jobs", headers=TOKEN).status_code == 200


def test_the_docs_load_without_a_token_or_a_network(make_api):
    http = make_api(token="s3cret").http

    addresses = re.findall(r'(?:src=|href=|url: )"(.*?)"', http.get("/docs").text)

    assert len(addresses) >= 4
    for address in [*addresses, "/healthz"]:
        assert address.startswith("/")
        with http.get(address) as response:
            assert response.status_code == 200


@pytest.mark.parametrize(
    ("bound", "host", "status"),
    [
        ("127.0.0.1", "localhost:8000", 200),
        ("127.0.0.1", "[::1]:8000", 200),
        ("127.0.0.1", "Lab.Example", 200),
        ("127.0.0.1", "other.example:8000", 403),
        ("127.0.0.1", "localhost.other.example", 403),
        ("127.0.0.1", "other.example@localhost", 403),
        ("127.0.0.1", "192.0.2.1", 403),
        ("0.0.0.0", "192.0.2.1:8000", 200),
        ("0.0.0.0", "other.example", 403),
    ],
)
def test_a_foreign_host_is_refused(make_api, bound, host, status):
    http = make_api(host=bound, token="s3cret", allowed_hosts=("lab.example",)).http

    assert http.get("/v1/jobs", headers=TOKEN | {"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost"}, 202),
        ({"Origin": "https://localhost"}, 202),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 403),
    ],
)
def test_a_page_of_another_origin_cannot_submit(api, headers, status):
    assert api.submit(headers=headers).status_code == status


def test_a_link_from_elsewhere_can_be_followed_but_not_embedded(api):
    def status(mode):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": mode}
        return api.http.get("/docs", headers=headers).status_code

    assert (status("navigate"), status("no-cors")) == (200, 403)
