// An adapter for a notebook client. Copy it, and call your own client in `ops`.
//
//   sealcheck run --notebook-client 'node examples/javascript/adapter.mjs'

import { createInterface } from "node:readline";
import { Notebook } from "./notebook.mjs";

// One process serves many clients, so all of a client's state lives in its folder, `dir`.
/** @type {Record<string, (request: any) => any>} */
const ops = {
  create: ({ dir, url }) => Notebook.create(dir, url),
  join: ({ dir, url, notebook_id, key, read_capability, write_capability }) =>
    Notebook.join(dir, url, { notebook_id, key, read_capability, write_capability }),
  invite: ({ dir, write }) => new Notebook(dir).invite(write),
  write: ({ dir, text }) => new Notebook(dir).write(text),
  read: async ({ dir }) => ({ notes: await new Notebook(dir).read() }),
  recover: ({ dir }) => new Notebook(dir).recover(),
  checkpoint: ({ dir }) => new Notebook(dir).checkpoint(),
};

/** @param {{op: string}} request */
async function answer(request) {
  if (request.op === "hello") {
    return { ok: true, protocol: 1, name: "example-javascript", ops: Object.keys(ops) };
  }
  try {
    return { ok: true, ...(await ops[request.op](request)) };
  } catch (error) {
    // Every failure is a reply; only a crash would end the process.
    return { ok: false, error: String(error) };
  }
}

// Standard output is for replies alone. Log with console.error.
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line))));
}
