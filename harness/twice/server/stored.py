"""What the Responses API remembers, so that a request can name an earlier reply in place of its history."""

from typing import Any

from twice.wire.reading import Json, mapping, string
from twice.wire.responses import input_items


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
        return request | {"input": self._items[previous] + input_items(request)}

    def keep(self, request: Json, response: Json) -> None:
        if request.get("store") is not False:
            self._items[response["id"]] = input_items(request) + response["output"]
