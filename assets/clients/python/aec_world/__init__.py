"""The client of a world's actor endpoint. Every call is async, and none is ever retried."""

import asyncio
import json
import os
import uuid

__all__ = ["ActorError", "capabilities", "invoke", "observe"]

_PROTOCOL = "aec-bench/world-actor/1"
_MAX_REQUEST_BYTES = 1024 * 1024


class ActorError(RuntimeError):
    """A failed call. `outcome` says whether the world saw it: not-dispatched, completed or unknown."""

    def __init__(self, code, detail, *, outcome="not-dispatched", retryable=False, request_id=None):
        super().__init__(f"{code}: {detail}")
        self.code = code
        self.detail = detail
        self.outcome = outcome
        self.retryable = retryable
        self.request_id = request_id

    def as_dict(self):
        return {name: getattr(self, name) for name in ("code", "detail", "outcome", "retryable", "request_id")}


async def capabilities():
    """Give {task_world_id, actions: [{name, description, input_schema}]}."""
    return await _send({"operation": "capabilities"})


async def observe():
    """Give {decision_id, view}."""
    return await _send({"operation": "observe"})


async def invoke(action_name, arguments=None, *, decision_id, request_id=None):
    """Take one action. Pass `request_id` only to repeat a request whose outcome is unknown."""
    return await _send(
        {
            "operation": "invoke",
            "request_id": str(uuid.uuid4()) if request_id is None else request_id,
            "decision_id": decision_id,
            "action_name": action_name,
            "arguments": {} if arguments is None else arguments,
        }
    )


async def _send(request):
    sent = False

    def failure(code, detail):
        return ActorError(
            code,
            detail,
            outcome="unknown" if sent and "request_id" in request else "not-dispatched",
            retryable=code == "actor-transport-failed",
            request_id=request.get("request_id"),
        )

    path = os.environ.get("AEC_BENCH_WORLD_ACTOR_SOCKET")
    token = os.environ.get("AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN")
    if not path or not token:
        raise failure("actor-unavailable", "This process is not in a world session.")
    transport_id = str(uuid.uuid4())
    message = {"protocol": _PROTOCOL, "transport_request_id": transport_id, "capability": token, "request": request}
    try:
        line = json.dumps(message, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise failure("actor-request-invalid", f"The request cannot be written as JSON: {error}") from None
    if len(line) > _MAX_REQUEST_BYTES:
        raise failure("request-too-large", f"The limit is {_MAX_REQUEST_BYTES} bytes.")

    try:
        reader, writer = await asyncio.open_unix_connection(path)
        try:
            sent = True
            writer.write(line + b"\n")
            text = await reader.read()
        finally:
            writer.close()
    except OSError as error:
        raise failure("actor-transport-failed", f"The connection failed: {error.strerror}.") from None

    try:
        return _read_reply(json.loads(text), transport_id)
    except (KeyError, TypeError, ValueError):
        raise failure("transport-malformed", "The reply cannot be read.") from None


def _read_reply(reply, transport_id):
    if reply["protocol"] != _PROTOCOL or reply["transport_request_id"] not in (transport_id, "unavailable"):
        raise ValueError("the reply is to another request")
    if reply["ok"] is True:
        return reply["result"]
    raise ActorError(**reply["error"])
