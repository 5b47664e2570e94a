"""The notebook protocol over `cryptography`, sharing no code with sealcheck."""

import hashlib
import json
from typing import Any

from common import Checker, RefusedError, Vector, from_base64, refuse_unless, same, to_base64
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

Entry = dict[str, Any]

AAD_FIELDS = {"version": int, "id": str, "sequence": int, "previous_hash": str}
FIELDS = AAD_FIELDS | {"nonce": str, "ciphertext": str}


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def aad(notebook_id: str, entry: Entry) -> str:
    return canonical({name: entry[name] for name in AAD_FIELDS} | {"notebook_id": notebook_id})


def preimage(notebook_id: str, entry: Entry) -> str:
    return canonical(entry | {"notebook_id": notebook_id})


def head_hash(notebook_id: str, history: list[Entry]) -> str:
    return hashlib.sha256(preimage(notebook_id, history[-1]).encode()).hexdigest() if history else "0" * 64


def follows(notebook_id: str, history: list[Entry], entry: Entry) -> bool:
    return (entry["sequence"], entry["previous_hash"]) == (len(history) + 1, head_hash(notebook_id, history))


def read(vector: Vector, history: list[Entry]) -> list[str]:
    notebook_id, cipher = vector["notebook_id"], AESGCM(bytes.fromhex(vector["key"]))
    texts = []
    for position, entry in enumerate(history):
        earlier = history[:position]
        refuse_unless(follows(notebook_id, earlier, entry), "NC-08")
        nonce, ciphertext = (from_base64(entry[name], "NC-22") for name in ("nonce", "ciphertext"))
        try:
            texts.append(cipher.decrypt(nonce, ciphertext, aad(notebook_id, entry).encode()).decode())
        except InvalidTag as error:
            raise RefusedError("NC-07") from error
        refuse_unless(all(entry[name] != other[name] for other in earlier for name in ("id", "nonce")), "NC-22")
    return texts


def check_canonical_json(vector: Vector) -> None:
    same("canonical", vector["canonical"], canonical(json.loads(vector["input"])))


def check_base64(vector: Vector) -> None:
    same("bytes", vector.get("bytes"), from_base64(vector["text"], "NC-22").hex())


def check_entry(vector: Vector) -> None:
    notebook_id, entry = vector["notebook_id"], vector["entry"]
    cipher, nonce = AESGCM(bytes.fromhex(vector["key"])), from_base64(entry["nonce"], "NC-03")
    same("aad", vector["aad"], aad(notebook_id, entry))
    ciphertext = cipher.encrypt(nonce, vector["text"].encode(), vector["aad"].encode())
    same("ciphertext", entry["ciphertext"], to_base64(ciphertext))
    same("hash_preimage", vector["hash_preimage"], preimage(notebook_id, entry))
    same("hash", vector["hash"], head_hash(notebook_id, [entry]))


def check_chain(vector: Vector) -> None:
    verified, served = vector["verified"], vector["served"]
    same("hashes", vector["hashes"], [head_hash(vector["notebook_id"], [entry]) for entry in served])
    same("the verified texts", vector["texts"][: len(verified)], read(vector, verified))
    texts = read(vector, served)
    refuse_unless(served[: len(verified)] == verified, "NC-09")
    same("texts", vector["texts"], texts)


def without_duplicates(pairs: list[tuple[str, object]]) -> Entry:
    refuse_unless(len(dict(pairs)) == len(pairs), "NS-20")
    return dict(pairs)


def check_append(vector: Vector) -> None:
    notebook_id, history = vector["notebook_id"], vector["history"]
    stored = [vector["entry"]] if "entry" in vector else []
    same("head_hash", vector["head_hash"], head_hash(notebook_id, history + stored))

    body = json.loads(vector["body"], object_pairs_hook=without_duplicates)
    refuse_unless(all(type(body.get(name)) is kind for name, kind in FIELDS.items()), "NS-20")
    nonce, ciphertext = (from_base64(body[name], "NS-20") for name in ("nonce", "ciphertext"))
    refuse_unless(body["version"] == 1 and len(nonce) == 12 and len(ciphertext) >= 16, "NS-20")
    refuse_unless(len(ciphertext) <= 8192, "NS-14")
    refuse_unless(follows(notebook_id, history, body), "NS-06")
    same("entry", vector.get("entry"), {name: body[name] for name in FIELDS})


CHECKERS: dict[str, Checker] = {
    "canonical-json": check_canonical_json,
    "base64": check_base64,
    "entry": check_entry,
    "chain": check_chain,
    "append": check_append,
}
