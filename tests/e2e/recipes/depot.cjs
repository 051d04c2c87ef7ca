// An OData 4 service on SAP's CAP, with the CSRF check that SAP's gateways put in front of one.
// It prints the address that it listens on.
const { randomUUID } = require("node:crypto");
const cds = require("@sap/cds");
const express = require("express");

const MODEL = `
  service Depot @(path: '/odata/depot') {
    @cds.query.limit.max: 20
    entity Customers {
      key ID : String(20);
      name : String(80) @mandatory;
      city : String(40);
      changed : Timestamp @odata.etag @cds.on.insert: $now @cds.on.update: $now;
    }
  }`;
const LOGIN = `Basic ${btoa("agent:example-odata-password")}`;

/** The CSRF token of each session. */
const tokens = new Map();

function guard(request, response, next) {
  if (request.get("authorization") !== LOGIN) return response.sendStatus(401);
  // SAP would answer from its default client, with another company's records.
  if (request.query["sap-client"] !== "200") return response.status(400).send("The client is not 200");
  const token = tokens.get(/SAP_SESSIONID=([\w-]+)/.exec(request.get("cookie"))?.[1]);
  const sent = request.get("x-csrf-token");
  if (request.method !== "GET" && (!token || sent !== token)) {
    return response.status(403).set("x-csrf-token", "Required").send("CSRF token validation failed");
  }
  if (sent?.toLowerCase() === "fetch") {
    const session = randomUUID();
    tokens.set(session, randomUUID());
    response.cookie("SAP_SESSIONID", session).set("x-csrf-token", tokens.get(session));
  }
  next();
}

async function main() {
  const model = (cds.model = cds.compile.for.nodejs(cds.compile(MODEL)));
  const db = await cds.connect.to("db", { kind: "sqlite", credentials: { url: ":memory:" } });
  await cds.deploy(model).to(db);
  const numbered = Array.from({ length: 44 }, (_, n) => ({ ID: `C${100 + n}`, name: `Customer ${n}`, city: "Bonn" }));
  await db.insert([...numbered, { ID: "O'HARA", name: "O'Hara & Sons", city: "L'Aquila" }]).into("Depot.Customers");

  const app = express();
  app.delete("/sessions", (_, response) => response.send(tokens.clear()));
  app.use(guard);
  await cds.serve("Depot").from(model).in(app);
  const server = app.listen(0, "127.0.0.1", () => console.log(`Listening on 127.0.0.1:${server.address().port}`));
}

main();
