"""Two ways to spell the notebook protocol's replies, both as unlike the default binding as it allows."""

import hashlib
import time
import uuid
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
Answer = tuple[int, Json | list[Json] | str]

BLESSING = "Grace and peace to you."


@dataclass(frozen=True)
class Stored:
    """An entry's six fields, and its hash."""

    fields: Json
    digest: str


@dataclass(frozen=True)
class Tip:
    """The head of a chain."""

    height: int
    digest: str


class Ledger:
    """Wraps and renames everything, answers each success with 200, and writes its own numbers as text."""

    base = "/vault"
    notebook_id = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    entry_id = r"[0-9a-f]{24}"

    def fingerprint(self, capability: str) -> str:
        return hashlib.sha256(bytes.fromhex(capability)).hexdigest()

    def wrapped(self, **members: object) -> Json:
        return {"meta": {"requestId": uuid.uuid4().hex, "servedAt": time.time()}, **members}

    def tip(self, tip: Tip) -> Json:
        return {"height": str(tip.height), "digest": tip.digest}

    def created(self, notebook: str) -> Answer:
        return 200, self.wrapped(ok=True, data={"book": notebook})

    def metadata(self, notebook: str, tip: Tip) -> Answer:
        return 200, self.wrapped(ok=True, data={"book": notebook, "pages": tip.height, "tip": self.tip(tip)})

    def page(self, notes: list[Stored], tip: Tip) -> Answer:
        rows = [{"envelope": note.fields, "seal": {"digest": note.digest}} for note in notes]
        more = bool(notes) and notes[-1].fields["sequence"] < tip.height
        return 200, self.wrapped(ok=True, data={"rows": rows or None, "more": more, "tip": self.tip(tip)})

    def receipt(self, note: Stored, tip: Tip, is_retry: bool) -> Answer:
        ack = {"ref": note.fields["id"], "slot": str(note.fields["sequence"]), "seal": note.digest}
        reply = self.wrapped(ok=True, data={"ack": ack, "tip": self.tip(tip), "replayed": is_retry})
        if not is_retry:
            reply["postscripts"] = [{"type": "christian_blessing", "text": BLESSING, "storedInNote": False}]
        return 200, reply

    def refusal(self, reason: str) -> Answer:
        status = {"invalid": 422, "oversized": 422, "head_conflict": 412, "taken": 409, "full": 507}.get(reason, 404)
        return status, self.wrapped(ok=False, problems=[{"reason": reason, "http": status}])


class Terse(Ledger):
    """Says as little as it can: no body, a bare array, flat fields and plain-text errors."""

    base = ""
    notebook_id = r"[0-9a-f]{64}"
    entry_id = r"[A-Za-z0-9_-]{8,64}"

    def fingerprint(self, capability: str) -> str:
        return hashlib.sha256(capability.encode()).hexdigest()

    def created(self, notebook: str) -> Answer:
        return 204, ""

    def metadata(self, notebook: str, tip: Tip) -> Answer:
        return 200, {"head_sequence": tip.height, "head_hash": tip.digest}

    def page(self, notes: list[Stored], tip: Tip) -> Answer:
        return 200, [note.fields for note in notes]

    def receipt(self, note: Stored, tip: Tip, is_retry: bool) -> Answer:
        receipt = {"seq": note.fields["sequence"], "entry_hash": note.digest}
        return 202, {**receipt, "kind": "christian_blessing", "message": BLESSING, "stored_in_note": False}

    def refusal(self, reason: str) -> Answer:
        return 429 if reason == "full" else 400, f"error: {reason}\n"


DIALECTS = {"ledger": Ledger(), "terse": Terse()}
