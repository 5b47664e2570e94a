// A command-line notebook client, standing in for yours.
//
//   notes.mjs DIR create URL | join URL | invite [--write] | write | read | recover
//
// `join` reads an invitation from standard input, and `write` the note. A refusal exits with 3.

import { text } from "node:stream/consumers";
import { Notebook } from "../javascript/notebook.mjs";

const [dir, command, argument] = process.argv.slice(2);
/** @type {Record<string, () => unknown>} */
const commands = {
  create: () => Notebook.create(dir, argument),
  join: async () => Notebook.join(dir, argument, JSON.parse(await text(process.stdin))),
  invite: () => new Notebook(dir).invite(argument === "--write"),
  write: async () => new Notebook(dir).write(Buffer.concat(await process.stdin.toArray()).toString()),
  read: () => new Notebook(dir).read(),
  recover: () => new Notebook(dir).recover(),
};

try {
  console.log(JSON.stringify((await commands[command]()) ?? null));
} catch (error) {
  console.error(String(error));
  process.exitCode = 3;
}
