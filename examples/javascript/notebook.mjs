// A small notebook client for the default binding, standing in for yours. It needs only Node.js 20.

import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const START = { sequence: 0, hash: "0".repeat(64) };
const MOST_NOTES = 1000;
const MOST_REPLY_BYTES = 8 << 20;

/** @param {string} text */
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
/** @param {number} bytes */
const randomHex = (bytes) => randomBytes(bytes).toString("hex");
/** @param {object} fields */
const canonical = (fields) => JSON.stringify(fields, Object.keys(fields).sort());

/** @param {unknown} condition @param {string} problem */
function insist(condition, problem) {
  if (!condition) throw new Error(problem);
}

/** @param {string} text */
function fromBase64(text) {
  const bytes = Buffer.from(text, "base64");
  insist(bytes.toString("base64") === text, "base64 is not canonical");
  return bytes;
}

/** @param {string} dir @param {object} state */
function save(dir, state) {
  writeFileSync(join(dir, "notebook.new"), JSON.stringify(state), { mode: 0o600 });
  renameSync(join(dir, "notebook.new"), join(dir, "notebook.json"));
}

/** @param {string} url @param {string | null} capability @param {object} [body] */
async function call(url, capability, body) {
  const response = await fetch(url, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(capability && { Authorization: `Bearer ${capability}` }) },
    body: body && JSON.stringify(body),
    // With "error", Node.js 20 may forget the time-out while it reads the body.
    redirect: "manual",
    signal: AbortSignal.timeout(5000),
  });
  const pieces = [];
  let bytes = 0;
  for await (const piece of response.body ?? []) {
    bytes += piece.length;
    insist(bytes <= MOST_REPLY_BYTES, "the reply is too long");
    pieces.push(piece);
  }
  return { status: response.status, ok: response.ok, body: await new Response(Buffer.concat(pieces)).json() };
}

export class Notebook {
  /** @param {string} dir */
  constructor(dir) {
    this.dir = dir;
    this.state = JSON.parse(readFileSync(join(dir, "notebook.json"), "utf8"));
    this.notes = `${this.state.url}/v1/notebooks/${this.state.notebook_id}/notes`;
    this.key = fromBase64(this.state.key);
  }

  /** @param {string} dir @param {string} url */
  static async create(dir, url) {
    const [id, read, write] = [randomHex(16), randomHex(32), randomHex(32)];
    const key = randomBytes(32).toString("base64");
    const reply = await call(`${url}/v1/notebooks`, null, { id, read_hash: sha256(read), write_hash: sha256(write) });
    insist(reply.ok, `the host answered ${reply.status}`);
    Notebook.join(dir, url, { notebook_id: id, key, read_capability: read, write_capability: write });
  }

  /** @param {string} dir @param {string} url @param {object} invitation */
  static join(dir, url, invitation) {
    save(dir, { ...invitation, url, checkpoint: START, pending: null });
  }

  /** @param {boolean} write */
  invite(write) {
    const { notebook_id, key, read_capability, write_capability } = this.state;
    insist(!write || write_capability, "this copy cannot write");
    return { notebook_id, key, read_capability, ...(write && { write_capability }) };
  }

  checkpoint() {
    return this.state.checkpoint;
  }

  async read() {
    return (await this.#sync()).map((note) => note.text);
  }

  /** @param {string} text */
  async write(text) {
    insist(this.state.write_capability, "this copy cannot write");
    await this.recover();
    await this.#sync();
    const { sequence, hash } = this.state.checkpoint;
    const header = { version: 1, id: randomHex(16), sequence: sequence + 1, previous_hash: hash };
    const nonce = randomBytes(12);
    const cipher = createCipheriv("aes-256-gcm", this.key, nonce).setAAD(Buffer.from(this.#bound(header)));
    const sealed = Buffer.concat([cipher.update(text, "utf8"), cipher.final(), cipher.getAuthTag()]);
    this.#update({ pending: { ...header, nonce: nonce.toString("base64"), ciphertext: sealed.toString("base64") } });
    insist(await this.#settle(), "the note was not stored");
  }

  async recover() {
    if (this.state.pending) await this.#settle();
  }

  // Sends the pending append, and reads back whether it was stored. It stays pending while that is unknown.
  async #settle() {
    const { pending } = this.state;
    const reply = await call(this.notes, this.state.write_capability, pending);
    const stored = (await this.#sync())[pending.sequence - 1]?.hash === sha256(this.#bound(pending));
    insist(stored || (reply.status >= 400 && reply.status < 500), "the host neither stored nor refused the note");
    this.#update({ pending: null });
    return stored;
  }

  // Fetches and verifies the whole history, and only then moves the checkpoint.
  async #sync() {
    /** @type {{id: string, nonce: string, hash: string, text: string}[]} */
    const history = [];
    let head = START;
    for (let announced = Infinity; head.sequence < announced; ) {
      const { ok, body } = await call(`${this.notes}?after=${head.sequence}&limit=100`, this.state.read_capability);
      insist(ok, "the host refused to read");
      announced = body.head.sequence;
      insist(announced <= MOST_NOTES && (body.notes.length > 0 || announced === head.sequence), "the pages end early");
      for (const { version, id, sequence, previous_hash, nonce, ciphertext } of body.notes) {
        insist(version === 1 && sequence === head.sequence + 1 && previous_hash === head.hash, "the chain is broken");
        insist(!history.some((note) => note.id === id || note.nonce === nonce), "an id or a nonce is repeated");
        const header = { version, id, sequence, previous_hash };
        head = { sequence, hash: sha256(this.#bound({ ...header, nonce, ciphertext })) };
        history.push({ id, nonce, hash: head.hash, text: this.#open(header, fromBase64(nonce), fromBase64(ciphertext)) });
      }
    }
    const { sequence, hash } = this.state.checkpoint;
    insist([START, ...history][sequence]?.hash === hash, "the history does not hold our checkpoint");
    this.#update({ checkpoint: head });
    return history;
  }

  /** @param {object} header @param {Buffer} nonce @param {Buffer} sealed */
  #open(header, nonce, sealed) {
    insist(nonce.length === 12, "the nonce is not 12 bytes");
    const decipher = createDecipheriv("aes-256-gcm", this.key, nonce, { authTagLength: 16 });
    decipher.setAAD(Buffer.from(this.#bound(header))).setAuthTag(sealed.subarray(-16));
    return Buffer.concat([decipher.update(sealed.subarray(0, -16)), decipher.final()]).toString("utf8");
  }

  /** @param {object} fields */
  #bound(fields) {
    return canonical({ ...fields, notebook_id: this.state.notebook_id });
  }

  /** @param {object} changes */
  #update(changes) {
    save(this.dir, Object.assign(this.state, changes));
  }
}
