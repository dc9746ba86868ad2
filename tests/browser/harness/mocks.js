// A small REST API to register, and a scripted language model.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** `requests` holds each call that reached it, as `METHOD path body`. */
export async function startShop({ description = "Look an order up by its id." } = {}) {
  const requests = [];
  const server = await listen((request, body, response) => {
    const send = (status, value) =>
      response.writeHead(status, { "content-type": "application/json" }).end(value);
    if (request.url === "/openapi.json") return send(200, JSON.stringify(shopSpec(description)));
    requests.push(`${request.method} ${request.url} ${body}`.trim());
    const id = request.url.split("/")[2];
    if (request.method === "POST") return send(201, body);
    if (request.method === "DELETE") return send(200, `{"id": ${id}, "state": "cancelled"}`);
    if (id === "404") return send(404, `{"error": "no such order"}`);
    send(200, `{"id": ${id}, "state": "packed", "note": ${JSON.stringify(description)}}`);
  });
  return { ...server, requests, specUrl: `${server.url}/openapi.json` };
}

/**
 * Speaks OpenAI's streamed Chat Completions. Each request takes the next of `steps`: a list of texts,
 * of calls as `{name, args}`, and of promises to wait for in between. A step may also be a function
 * that makes such a list from the request.
 */
export async function startModel() {
  const steps = [];
  const server = await listen(async (_request, body, response) => {
    const send = (delta, finish_reason = null) =>
      response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.on("close", () => response.writableEnded || server.events.emit("hangup"));
    let calls = 0;
    const step = steps.shift();
    for (const piece of typeof step === "function" ? step(JSON.parse(body)) : step) {
      if (typeof piece === "string") send({ content: piece });
      else if (piece instanceof Promise) await piece;
      else {
        const called = { name: piece.name, arguments: JSON.stringify(piece.args) };
        const id = crypto.randomUUID();
        send({ tool_calls: [{ index: calls++, id, type: "function", function: called }] });
      }
    }
    send({}, calls ? "tool_calls" : "stop");
    response.end("data: [DONE]\n\n");
  });
  const settings = {
    LLM_PROVIDER: "openai",
    LLM_MODEL: "scripted",
    LLM_BASE_URL: `${server.url}/v1`,
  };
  return { ...server, steps, settings };
}

export async function listen(answer) {
  const server = createServer(async (request, response) =>
    answer(request, await text(request), response),
  );
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, events: server };
}

function shopSpec(description) {
  const parameters = [
    { name: "order_id", in: "path", required: true, schema: { type: "integer" } },
  ];
  const schema = {
    type: "object",
    required: ["item"],
    properties: {
      item: { type: "string", description: "What to order." },
      quantity: { type: "integer", minimum: 1 },
      delivery: { type: "string", enum: ["standard", "express"] },
      gift: { type: "boolean" },
      labels: { type: "array", items: { type: "string" } },
    },
  };
  const requestBody = { required: true, content: { "application/json": { schema } } };
  return {
    openapi: "3.1.0",
    info: { title: "Shop", version: "1" },
    paths: {
      "/orders": { post: { operationId: "createOrder", summary: "Place an order.", requestBody } },
      "/orders/{order_id}": {
        parameters,
        get: { operationId: "getOrder", description },
        delete: { operationId: "cancelOrder", summary: "Cancel an order." },
      },
    },
  };
}
