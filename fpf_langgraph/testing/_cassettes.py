"""vcrpy settings for model traffic. They are plain data, so vcrpy is not imported."""

import re
from collections.abc import Callable, Iterable
from typing import Any

_KEY_PARAMETERS = ("key", "api_key", "api-key", "apikey", "access_token", "token")
_PRIVATE_HEADER = re.compile("auth|cookie|key|secret|token|account|organization|project|workspace")
_USER_AND_PASSWORD = re.compile("(?<=://)[^/?#]*@")

_Hook = Callable[[Any], Any]


def cassette_config(
    *,
    before_record_request: _Hook | Iterable[_Hook] = (),
    before_record_response: _Hook | Iterable[_Hook] = (),
    **options: Any,
) -> dict[str, Any]:
    """Keywords for `vcr.use_cassette`, or the value of pytest-recording's `vcr_config` fixture.

    Bodies are matched, so a changed prompt does not replay. Keys and cookies are not recorded.
    Your hooks run beside those filters, and any other option of vcrpy replaces the default.
    """
    return {
        "match_on": ["method", "path", "query", "body"],
        "decode_compressed_response": True,
        "filter_query_parameters": list(_KEY_PARAMETERS),
        "before_record_request": [_public_request, *_hooks(before_record_request)],
        "before_record_response": [_public_response, *_hooks(before_record_response)],
    } | options


def _hooks(hooks: _Hook | Iterable[_Hook]) -> Iterable[_Hook]:
    return [hooks] if callable(hooks) else hooks


def _public_request(request: Any) -> Any:
    # A key can be in a header of any name. Matching needs only this one, to compare JSON as data.
    request.headers = {k: v for k, v in request.headers.items() if k.lower() == "content-type"}
    request.uri = _USER_AND_PASSWORD.sub("", request.uri, count=1)
    return request


def _public_response(response: dict[str, Any]) -> dict[str, Any] | None:
    if response["status"]["code"] == 401:  # its body may quote the key
        return None
    headers = response["headers"].items()
    return response | {
        "headers": {k: v for k, v in headers if not _PRIVATE_HEADER.search(k.lower())}
    }
