// Has a TypeScript SDK list tools and make the calls of a plan, and prints what it got.
// The plan comes from xtask/src/interop/sdk.rs.

const { library, transport, target, mode, answer, calls } = JSON.parse(process.argv[2]);
const isFirstMajor = library.startsWith("sdk-");

async function load(file, name) {
  const modern = file === "stdio" ? `${library}/stdio` : library;
  return (await import(isFirstMajor ? `${library}/client/${file}.js` : modern))[name];
}

const transports = {
  http: async () => new (await load("streamableHttp", "StreamableHTTPClientTransport"))(new URL(target)),
  sse: async () => new (await load("sse", "SSEClientTransport"))(new URL(target)),
  stdio: async () => new (await load("stdio", "StdioClientTransport"))({ command: target }),
};

const client = new (await load("index", "Client"))(
  { name: "interop", version: "1.0.0" },
  { capabilities: answer ? { elicitation: {} } : {}, versionNegotiation: { mode } },
);
const errors = [];
client.onerror = (error) => errors.push(String(error));

let questions = 0;
if (answer) {
  const method = isFirstMajor ? (await import(`${library}/types.js`)).ElicitRequestSchema : "elicitation/create";
  client.setRequestHandler(method, () => {
    questions += 1;
    return { action: "accept", content: answer };
  });
}

await client.connect(await transports[transport]());
const { tools } = await client.listTools();
const results = [];
for (const call of calls) {
  results.push(await client.callTool(call));
}
if (errors.length > 0) {
  throw new Error(errors.join("\n"));
}
console.log(JSON.stringify({ tools, results, questions }));
await client.close();
