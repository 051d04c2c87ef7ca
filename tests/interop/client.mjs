// Lists, calls, reads and confirms with the official TypeScript client, and prints what it saw.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, key, revision, confirmed] = process.argv.slice(2);
const client = new Client(
  { name: "interop", version: "1" },
  { capabilities: { elicitation: {} }, versionNegotiation: { mode: revision < "2026" ? "legacy" : "auto" } },
);
let questions = 0;
client.setRequestHandler("elicitation/create", async () => {
  questions += 1;
  return { action: "accept", content: {} };
});
const headers = { Authorization: `Bearer ${key}` };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));

const { tools } = await client.listTools();
const called = await client.callTool({ name: "test_simple_text" });
const read = await client.readResource({ uri: "test://template/7/data" });
const written = await client.callTool({ name: confirmed, arguments: confirmed === "set_stock" ? { quantity: 5 } : {} });
console.log(
  JSON.stringify({
    revision: client.getNegotiatedProtocolVersion(),
    tools: tools.map((tool) => tool.name),
    called: called.content[0].text,
    read: JSON.parse(read.contents[0].text).id,
    questions,
    failed: written.isError ?? false,
  }),
);
await client.close();
