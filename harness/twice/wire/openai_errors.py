"""The error object that Chat Completions and Responses share."""

from twice.wire.reading import Json

_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}


def error(status: int, message: str, code: str | None) -> Json:
    if code == "insufficient_quota":
        kind = code
    elif status == 429:
        kind = "requests"
    else:
        kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code or _CODES.get(status)}}


def error_with_wait(status: int, message: str, code: str | None, seconds: int) -> Json:
    return error(status, f"{message} Please try again in {seconds}s.", code)
