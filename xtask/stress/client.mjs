// One real client lists, calls, answers, cancels and hears of a change, in several rounds.
// Usage: client.mjs HTTP+SSE|2025|2026 BASE_URL TOKEN ROUNDS JOURNAL
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [generation, base, prefix, rounds, journal] = process.argv.slice(2);
const info = { name: "stress", version: "1.0.0" };
const capabilities = { roots: {}, elicitation: { form: {} } };
const yes = () => ({ action: "accept", content: {} });
let changes = 0;

async function connectWithHandshake(sdk, file, transport, path) {
  const { Client } = await import(`${sdk}/client/index.js`);
  const Transport = (await import(`${sdk}/client/${file}`))[transport];
  const types = await import(`${sdk}/types.js`);
  const client = new Client(info, { capabilities });
  if (generation === "2025") client.setRequestHandler(types.ElicitRequestSchema, yes);
  else client.setRequestHandler(types.ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///project" }] }));
  client.setNotificationHandler(types.ToolListChangedNotificationSchema, () => void changes++);
  await client.connect(new Transport(new URL(path, base)));
  return [client, (params, options) => client.callTool(params, undefined, options)];
}

async function connectWithout() {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const client = new Client(info, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } });
  client.setRequestHandler("elicitation/create", yes);
  client.setNotificationHandler("notifications/tools/list_changed", () => void changes++);
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", base)));
  await client.listen({ toolsListChanged: true });
  return [client, (params, options) => client.callTool(params, options)];
}

async function until(what, hasHappened) {
  const deadline = Date.now() + 30_000;
  while (!(await hasHappened())) {
    assert.ok(Date.now() < deadline, `waited in vain until ${what}`);
    await sleep(10);
  }
}

const [client, callTool] = await {
  "HTTP+SSE": () => connectWithHandshake("sdk-1.12.3", "sse.js", "SSEClientTransport", "/sse"),
  2025: () => connectWithHandshake("sdk-1.32.3", "streamableHttp.js", "StreamableHTTPClientTransport", "/mcp"),
  2026: connectWithout,
}[generation]();
const call = async (name, args = {}, options) => (await callTool({ name, arguments: args }, options)).content[0]?.text;

// A 2025 client opens its stream in the background, and hears nothing before that.
await until("the client listens", async () => (await call("announce"), changes > 0));

for (let round = 0; round < Number(rounds); round++) {
  const token = `${prefix}-${round}`;
  assert.ok((await client.listTools()).tools.some((tool) => tool.name === "add"));
  assert.equal(await call("add", { a: round, b: 2 }), `${round + 2}`);
  assert.equal(await call("ask", { token }), "true");

  const cancel = new AbortController();
  await assert.rejects(call("hang", { token }, { signal: cancel.signal, onprogress: () => cancel.abort() }));
  assert.ok(cancel.signal.aborted);
  await until("the call is dropped", () => readFileSync(journal, "utf8").includes(`dropped ${token}\n`));

  // Three in a row come from three replicas.
  const expected = changes + 3;
  for (let replica = 0; replica < 3; replica++) await call("announce");
  await until("the changes are heard", () => changes >= expected);
  // Keeps the steps of the next round from meeting the same replicas.
  for (let extra = 0; extra < round % 3; extra++) await call("hanging");
}
await client.close();
