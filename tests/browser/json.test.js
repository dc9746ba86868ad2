import assert from "node:assert/strict";
import { test } from "node:test";

import { parseJson, showJson } from "../../services/backend/web/lib/json.js";

test("a number that would be rounded keeps its digits", () => {
  const text = "[25000000000000000001,1234567890123456.78,0.10000000000000000001,1e400,1e-400]";
  assert.equal(showJson(parseJson(text), 0), text);
});

test("any other number can be computed with", () => {
  assert.deepEqual(parseJson("[0,1.0,1.50,-2E3,0.0000001,1200]"), [0, 1, 1.5, -2000, 1e-7, 1200]);
});
