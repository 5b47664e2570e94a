// Ajv's default, strict mode refuses more than the standard does. It must take every schema that we publish.
//
// Usage: node schemas.mjs

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import Ajv from "ajv/dist/2020.js";

const root = new URL("../../", import.meta.url);
const read = (path) => JSON.parse(readFileSync(new URL(path, root), "utf8"));
const jsonIn = (folder) => readdirSync(new URL(folder, root)).filter((name) => name.endsWith(".json")).map((name) => folder + name);
const isSchema = (path) => path.endsWith("schema.json");

/** What Ajv would only log is an error here. */
const compile = (path) => new Ajv({ logger: { log: assert.fail, warn: assert.fail, error: assert.fail } }).compile(read(path));

test("every schema compiles", () => {
  const schemas = [...jsonIn("docs/"), ...jsonIn("vectors/data/")].filter(isSchema);
  assert.ok(schemas.length >= 2);
  for (const path of schemas) assert.equal(compile(path)({}), false, path);
});

test("the vectors fit their schema", () => {
  const validate = compile("vectors/data/schema.json");
  for (const path of jsonIn("vectors/data/").filter((path) => !isSchema(path))) {
    assert.ok(validate(read(path)), `${path}: ${JSON.stringify(validate.errors)}`);
  }
});
