// Gives a script `tools`, `args` and `console`, and takes away all that could differ in a replay.
// The gateway trusts nothing that this reports, so a script gains nothing by tampering with it.

(() => {
  const MARK = "toolyard/bigint";
  const MOST_LOG_BYTES = 16384;
  const MOST_CALLS_AT_ONCE = 1000;
  const { parse, stringify } = JSON;
  const RealDate = Date;
  /** @type {Record<string, any>} */
  const world = globalThis;
  /** @typedef {{ call: { tool: string }, resolve: Function, reject: Function, error: Error }} Open */
  /** @type {Open[]} */
  let issued = [];
  /** @type {Open[]} */
  let waiting = [];
  /** @type {string[]} */
  let logs = [];
  /** @type {{ result?: unknown, failure?: string } | undefined} */
  let ending;
  /** @type {Map<Promise<unknown>, unknown>} */
  const uncaught = new Map();
  let [now, seed, logRoom] = [0, 0, MOST_LOG_BYTES];

  /** @type {(json: string, isMarked: boolean) => any} */
  const read = (json, isMarked) =>
    isMarked ? parse(json, (_, it) => (it?.[MARK] ? BigInt(it[MARK]) : it)) : parse(json);

  /** @type {(key: string, value: unknown) => unknown} */
  function toJson(_, value) {
    if (typeof value === "bigint") return { [MARK]: String(value) };
    if (typeof value === "string") return value.toWellFormed();
    if (value instanceof Promise) {
      throw new TypeError("a promise is no JSON value; is an `await` missing?");
    }
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    return value instanceof Error ? String(value) : value;
  }

  /** @type {(value: unknown) => string} */
  function asText(value) {
    if (typeof value !== "object" || value instanceof Error || value instanceof Promise) {
      return String(value);
    }
    return stringify(value, (key, it) => (typeof it === "bigint" ? String(it) : toJson(key, it)));
  }

  /** @type {(...values: unknown[]) => void} */
  function log(...values) {
    if (logRoom <= 0) return;
    const line = values.map(asText).join(" ").slice(0, logRoom);
    logRoom -= line.length + 4;
    logs.push(logRoom > 0 ? line : `${line} [The logs end here, at their limit of 16 KiB.]`);
  }

  /** @type {(tool: string, given?: unknown) => Promise<unknown>} */
  function callTool(tool, given) {
    if (given != null && (typeof given !== "object" || Array.isArray(given))) {
      throw new TypeError(`the arguments of ${tool} must be one object`);
    }
    // The error is made now, so that it has the line of the call.
    const [call, error] = [{ tool, arguments: parse(stringify(given ?? {}, toJson)) }, new Error()];
    return new Promise((resolve, reject) => {
      if (issued.length <= MOST_CALLS_AT_ONCE) issued.push({ call, resolve, reject, error });
    });
  }

  /** @type {(byte: number) => string} */
  const escaped = (byte) => `%${byte.toString(16).padStart(2, "0")}`;

  /** @type {(reply: any, headers: object) => unknown} */
  function withHeaders(reply, headers) {
    const takesThem = typeof reply === "object" && reply !== null && !("_headers" in reply);
    return takesThem ? Object.defineProperty(reply, "_headers", { value: headers }) : reply;
  }

  /** @type {(thrown: any) => void} */
  function fail(thrown) {
    const line = /\bscript:(\d+)/.exec(thrown?.stack ?? "")?.[1];
    // The line after the last is our own, and closes the function.
    const place = !line ? "" : Number(line) > driver.lines ? " at its end" : ` at line ${line}`;
    const cause = asText(thrown).slice(0, 1500);
    let failure = `The script failed${place}: ${cause}`;
    if (thrown === null || cause === "InternalError: out of memory") {
      failure = `The script passed its limit of 128 MiB of memory${place}.`;
    } else if (cause === "RangeError: Maximum call stack size exceeded") {
      failure = `The script passed the limit of its stack${place}, as one does that calls itself without end.`;
    }
    ending = { failure };
  }

  // The time stands still between calls, and the numbers follow from the seed (SplitMix32).
  RealDate.now = () => now;
  RealDate.prototype.constructor = world.Date = new Proxy(RealDate, {
    apply: () => new RealDate(now).toString(),
    construct: (_, given, target) =>
      Reflect.construct(RealDate, given.length ? given : [now], target),
  });
  Math.random = () => {
    let bits = (seed = (seed + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
  for (const name of [
    "performance",
    "WeakRef",
    "FinalizationRegistry",
    "Atomics",
    "SharedArrayBuffer",
  ]) {
    delete world[name];
  }
  Object.defineProperty(globalThis, "toolyard/rejected", {
    /** @type {(promise: Promise<unknown>, reason: unknown, isHandled: boolean) => unknown} */
    value: (promise, reason, isHandled) =>
      isHandled ? uncaught.delete(promise) : uncaught.set(promise, reason),
  });
  world.console = new Proxy({}, { get: () => log });
  world.TextEncoder = class {
    encode = (text = "") =>
      Uint8Array.from(unescape(encodeURIComponent(text)), (byte) => byte.charCodeAt(0));
  };
  world.TextDecoder = class {
    constructor(encoding = "utf-8") {
      if (!/^utf-?8$/i.test(encoding)) throw new RangeError("only UTF-8 can be decoded");
    }
    /** @type {(bytes: ArrayLike<number>) => string} */
    decode = (bytes) => decodeURIComponent(Array.from(new Uint8Array(bytes), escaped).join(""));
  };
  world.tools = new Proxy(
    {},
    {
      get: (_, name) =>
        typeof name === "string" && !["then", "toJSON"].includes(name)
          ? (/** @type {unknown} */ given) => callTool(name, given)
          : undefined,
    },
  );

  const driver = {
    /** @type {() => Promise<unknown>} */
    script: async () => {},
    lines: 0,
    fail,

    /** @type {(result: unknown) => void} */
    end(result) {
      if (result === undefined && logRoom === MOST_LOG_BYTES) {
        log("The script returned nothing. It is the body of a function, so end it with `return`.");
      }
      ending = { result };
    },

    /** @type {(json: string, isMarked: boolean) => void} */
    start(json, isMarked) {
      ({ args: world.args, seed, now } = read(json, isMarked));
      const { script } = driver;
      script().then(driver.end, fail);
    },

    /** @type {(json: string, isMarked: boolean) => void} */
    resume(json, isMarked) {
      const given = read(json, isMarked);
      now = given.now;
      for (const [at, { call, resolve, reject, error }] of waiting.entries()) {
        const outcome = given.outcomes[at];
        if (outcome.error) {
          reject(Object.assign(error, { name: "ToolError", tool: call.tool }, outcome.error));
        } else resolve(withHeaders(outcome.ok, outcome.headers));
      }
    },

    /** A script that has returned still has its calls made. One that has failed has not. */
    report() {
      const told = logs;
      [waiting, issued, logs] = [ending?.failure ? [] : issued, [], []];
      if (waiting.length) {
        return stringify({ calls: waiting.map((it) => it.call), logs: told }, toJson);
      }
      if (uncaught.size && !ending?.failure) fail(uncaught.values().next().value);
      ending ??= { failure: "The script waits for a promise that nothing will settle." };
      try {
        return stringify({ ...ending, logs: told }, toJson);
      } catch (error) {
        return stringify(
          { failure: `The script's result cannot be given: ${error}`, logs: told },
          toJson,
        );
      }
    },
  };
  return driver;
})();
