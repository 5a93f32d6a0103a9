"""Saves a world's observations and the actor's attempts in the workspace, and shows them a page at a time."""

import asyncio
import hashlib
import inspect
import json
import os
import sys
import uuid
from pathlib import Path

import aec_world

__all__ = ["entries", "invoke", "latest", "observe", "search", "window"]

_FOLDER = Path.cwd() / ".actor-ledger"
_MAX_ITEMS = 10
_MAX_FIELDS = 8
_MAX_TEXT = 120
_MAX_PAGE = 4000


async def observe():
    _save(await aec_world.observe())
    return latest()


def latest():
    saved = _load()
    if saved is None:
        return {"observed": False}
    outline = {key: _brief(value, 0) for key, value in saved["view"].items()}
    return {"decision_id": saved["decision_id"], "fields": _clip(", ".join(outline), 1000), **_page_of(outline, 0, _MAX_FIELDS)}


async def invoke(name, arguments=None, *, expected_result=None):
    entry = {"action": name, "arguments": arguments or {}, "expected_result": expected_result}
    request_id = str(uuid.uuid4())
    try:
        before = _load()
        # A decision id from an earlier session would only waste an action.
        if before is None or before["session"] != _session():
            before = _save(await aec_world.observe())
        result = await aec_world.invoke(name, arguments, decision_id=before["decision_id"], request_id=request_id)
    except aec_world.ActorError as error:
        entry.update(status="failed", error=error.as_dict())
    else:
        after = _save(result["next_observation"] or before, result["task_receipt"])
        old, new = dict(_leaves("view", before["view"])), dict(_leaves("view", after["view"]))
        changed = {".".join(path.split(".")[:2]) for path in {*old, *new} if old.get(path, ...) != new.get(path, ...)}
        entry.update(status=result["status"], receipt=result["task_receipt"], changed=", ".join(sorted(changed)))
        entry.update(terminated=result["terminated"], reason=result["reason"])
    _FOLDER.mkdir(exist_ok=True)
    with open(_FOLDER / "attempts.jsonl", "a", encoding="utf-8") as file:
        file.write(json.dumps({**entry, "request_id": request_id}, default=repr) + "\n")
    return {**_fit(entry), **({"changed": _clip(entry["changed"], 600)} if "changed" in entry else {})}


def search(query, path="view", limit=8):
    wanted = query.casefold()
    found = [
        {"path": place, "value": _around(value, wanted)}
        for place, value in _leaves(path, _follow(path))
        if wanted in place.casefold() or wanted in _text(value).casefold()
    ]
    page = _page_of(found, 0, limit, whole=True)
    return {"total": page["total"], "items": page["items"]}


def window(path, start=0, limit=5):
    value = _follow(path)
    if isinstance(value, str):
        value = [value[at : at + _MAX_TEXT] for at in range(0, len(value), _MAX_TEXT)]
    return {"path": path, **_page_of(value if isinstance(value, (dict, list)) else [value], start, limit)}


def entries(start=0, limit=5):
    file = _FOLDER / "attempts.jsonl"
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return _page_of([json.loads(line) for line in lines], start, limit)


def _session():
    return hashlib.sha256(os.environ.get("AEC_BENCH_WORLD_ACTOR_CAPABILITY_TOKEN", "").encode()).hexdigest()[:12]


def _load():
    file = _FOLDER / "latest.json"
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else None


def _save(observation, receipt=None):
    saved = {**observation, "session": _session(), "receipt": receipt or (_load() or {}).get("receipt")}
    _FOLDER.mkdir(exist_ok=True)
    # Renamed into place, since a child agent may be reading it.
    draft = _FOLDER / f"{uuid.uuid4()}.tmp"
    draft.write_text(json.dumps(saved), encoding="utf-8")
    draft.replace(_FOLDER / "latest.json")
    return saved


def _follow(path):
    saved = _load()
    if saved is None:
        raise LookupError("Nothing is saved yet. Call observe() first.")
    value, rest = {"view": saved["view"], "receipt": saved["receipt"]}, path
    while rest:
        # A key may hold dots of its own, so the longest one that fits is taken.
        fitting = [(key, item) for key, item in _children(value) if rest == key or rest.startswith(key + ".")]
        if not fitting:
            raise LookupError(f"There is no {path}. A path starts with view or receipt.")
        key, value = max(fitting, key=lambda pair: len(pair[0]))
        rest = rest[len(key) + 1 :]
    return value


def _children(value):
    if isinstance(value, dict):
        return list(value.items())
    return [(str(at), item) for at, item in enumerate(value)] if isinstance(value, list) else []


def _leaves(path, value):
    children = _children(value)
    if not children:
        yield path, value
    for key, item in children:
        yield from _leaves(f"{path}.{key}", item)


def _page_of(value, start, limit, whole=False):
    children = _children(value)
    start = max(0, len(children) + start) if start < 0 else start
    most = _MAX_FIELDS if isinstance(value, dict) else _MAX_ITEMS
    shown, size = [], 0
    for key, item in children[start : start + max(1, min(limit, most))]:
        item = item if whole else _fit(item)
        size += len(key) + len(_text(item))
        if shown and size > _MAX_PAGE - 200:
            break
        shown.append((_clip(key), item))
    end = start + len(shown)
    items = dict(shown) if isinstance(value, dict) else [item for _, item in shown]
    return {"total": len(children), "items": items, "next_start": end if end < len(children) else None}


def _fit(value):
    """As many levels of the value as half a page holds."""
    briefs = (_brief(value, depth) for depth in (3, 2, 1, 0))
    return next(brief for brief in briefs if len(_text(brief)) <= _MAX_PAGE // 2)


def _brief(value, depth):
    if isinstance(value, str):
        return _clip(value)
    children = _children(value)
    if not children:
        return value
    is_object = isinstance(value, dict)
    if depth == 0:
        return f"… {len(children)} {'fields' if is_object else 'items'}"
    most = _MAX_FIELDS if is_object else _MAX_ITEMS
    kept = children if len(children) <= most else children[: most - 1]
    pairs = [(_clip(key), _brief(item, depth - 1)) for key, item in kept]
    if len(kept) < len(children):
        pairs.append(("…", f"… {len(children) - len(kept)} more"))
    return dict(pairs) if is_object else [item for _, item in pairs]


def _around(value, wanted):
    if not isinstance(value, str) or len(value) <= _MAX_TEXT:
        return value
    start = max(0, value.casefold().find(wanted) - _MAX_TEXT // 4)
    return _clip(("…" if start else "") + value[start:])


def _clip(text, length=_MAX_TEXT):
    return text if len(text) <= length else text[: length - 1] + "…"


def _text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or sys.argv[1] not in __all__:
        sys.exit(f"Usage: aec_actor_ledger.py {'|'.join(__all__)} [ARGUMENTS_AS_JSON]")
    try:
        answer = globals()[sys.argv[1]](**json.loads(sys.argv[2] if len(sys.argv) == 3 else "{}"))
        print(_text(asyncio.run(answer) if inspect.iscoroutine(answer) else answer))
    except (aec_world.ActorError, LookupError, TypeError, ValueError) as error:
        sys.exit(str(error))
