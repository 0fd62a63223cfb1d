"""What the Responses API remembers, so that a request can name an earlier reply in place of its history."""

from typing import Any

from twice.server.wire.reading import Json, mapping, mappings, string


def _items(body: Json) -> list[Json]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if isinstance(given, str) else mappings(given, "input")


class StoredResponses:
    def __init__(self) -> None:
        self._items: dict[str, list[Json]] = {}

    def recall(self, body: Any) -> Json:
        """The request with its whole conversation. As in the real API, `instructions` do not carry over."""
        request = mapping(body, "The request")
        previous = string(request.get("previous_response_id"), "previous_response_id", "")
        if not previous:
            return request
        if previous not in self._items:
            raise ValueError(f"Previous response with id '{previous}' not found.")
        return request | {"input": self._items[previous] + _items(request)}

    def keep(self, request: Json, response: Json) -> None:
        if request.get("store") is not False:
            self._items[response["id"]] = _items(request) + response["output"]
