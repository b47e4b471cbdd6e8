"""Where the SDK's own handling of a failed request is not enough."""

import re
from typing import Any

from azure.core.pipeline import PipelineRequest, PipelineResponse
from azure.core.pipeline.policies import HTTPPolicy, RetryPolicy

_ASKED = re.compile(r"(?<=[?&]api-version=)[^&]+")
_OFFERED = re.compile(r"The supported (?:api-)?versions are '([^']*)'")
_STABLE = re.compile(r"\d{4}-\d\d-\d\d")


class RetryEveryMethod(RetryPolicy[Any, Any]):
    """The SDK is wary of repeating a POST. Ours are all questions, so they are repeated like a GET."""

    def configure_retries(self, options: dict[str, Any]) -> dict[str, Any]:
        return super().configure_retries(options) | {"methods": {"GET", "POST"}}


class FallBackToOlderVersion(HTTPPolicy[Any, Any]):
    """The SDK asks for the newest API version, which a sovereign cloud may lack. Its refusal lists those it has."""

    def send(self, request: PipelineRequest[Any]) -> PipelineResponse[Any, Any]:
        response = self.next.send(request)
        url, answer = request.http_request.url, response.http_response
        if answer.status_code not in (400, 404):
            return response
        asked, offered = _ASKED.search(url), _OFFERED.search(answer.read().decode(errors="replace"))
        if not asked or not offered:
            return response
        older = [each for each in re.split(r"[, ]+", offered[1]) if _STABLE.fullmatch(each) and each < asked[0]]
        if not older:
            return response
        request.http_request.url = _ASKED.sub(max(older), url)
        return self.next.send(request)
