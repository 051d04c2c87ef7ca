// Lists, then makes the given calls with the official TypeScript client, and prints their structured content.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, key, revision, calls] = process.argv.slice(2);
const versionNegotiation = { mode: revision < "2026" ? "legacy" : { pin: revision } };
const client = new Client({ name: "interop", version: "1" }, { versionNegotiation });
const headers = { Authorization: `Bearer ${key}` };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));

await client.listTools();
const results = [];
for (const call of JSON.parse(calls)) {
  results.push((await client.callTool(call)).structuredContent);
}
console.log(JSON.stringify(results));
await client.close();
