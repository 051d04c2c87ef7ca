// Times out on a refund with the official TypeScript client, makes the same call again, and prints its text.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, revision, name, order] = process.argv.slice(2);
const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode: revision < "2026" ? "legacy" : "auto" } });
await client.connect(new StreamableHTTPClientTransport(new URL(url)));

const call = { name, arguments: { order: Number(order), amount: 5 } };
const first = await client.callTool(call, { timeout: 1500 }).catch(() => undefined);
if (first) throw new Error(`The first call did not time out: ${JSON.stringify(first)}`);
const { content } = await client.callTool(call);
console.log(content.map((block) => block.text).join("\n"));
await client.close();
