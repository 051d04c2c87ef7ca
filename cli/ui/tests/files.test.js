import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, open, press, region, shows, tabTo } from "./browser.js";
import { startConsole } from "./console.js";
import { MARKUP } from "./upstream.js";

const SHOP = "/connection/retail/shop";
const browser = await launch();
after(() => browser.close());

async function start(t, path) {
  const server = await startConsole(t);
  return { ...server, page: await open(t, browser, server.address, path) };
}

const section = (page, name) => page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name });

async function getProduct(page, id) {
  await page.getByLabel("id", { exact: true }).fill(id);
  await press(page, "Call tool");
}

test("the overview leads to tools, access, skipped operations and set-up", async (t) => {
  const { page } = await start(t, "/");
  await shows(page.getByRole("row"), "shop", "retail", "active");
  assert.equal(new URL(page.url()).search, "");

  await page.getByRole("link", { name: "shop", exact: true }).click();
  await shows(page.getByRole("option"), "update_stock", /[1-9]\d* tokens/);
  await page.getByRole("option", { name: "get_product" }).click();
  await shows(region(page, "Tool"), "Gets one product.", '"inputSchema"');

  await section(page, "Access").click();
  await shows(page.getByRole("columnheader"), "reader", "viewer");
  const clients = await page.locator("thead strong").allTextContents();
  const grant = (tool, client) =>
    page.getByRole("row", { name: tool }).getByRole("img").nth(clients.indexOf(client)).getAttribute("aria-label");
  assert.equal(await grant("get_product", "reader"), "allowed");
  assert.equal(await grant("update_stock", "reader"), "not allowed");
  assert.equal(await grant("update_stock", "manager"), "allowed");

  await section(page, "Skipped").click();
  await shows(page.getByRole("row"), "lost");

  await section(page, "Set-up").click();
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await press(page, "Copy the set-up for Claude Code");
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /claude mcp add/);
  assert.doesNotMatch(await page.content(), /hush-/);
});

test("a read shows the raw answer beside the shaped one, and no Secret", async (t) => {
  const { page } = await start(t, `${SHOP}/playground?tool=get_product`);
  await press(page, "Call tool");
  await shows(page.getByRole("form"), "This argument is required.");

  await getProduct(page, "P1");
  await shows(region(page, "Raw answer"), "HTTP 200", '"shelf": "B-12"');
  await shows(region(page, "Shaped result"), '"title": "Laptop"');
  assert.doesNotMatch(await region(page, "Shaped result").innerText(), /shelf/);

  await page.getByText(/^Trace/).click();
  await shows(page.getByRole("list", { name: "Trace" }), /GET \S+\/products\/P1/);
  assert.doesNotMatch(await page.content(), /hush-/);
});

test("a query runs as the chosen client, with no confirmation", async (t) => {
  const { page } = await start(t, `${SHOP}/playground?tool=run_query`);
  await page.getByLabel("Call as").selectOption("reader");
  await page.getByLabel("jq").fill('# A comment ends at its line.\ncall("get_product"; {id: "P1"}).title + "!"');
  await press(page, "Call tool");
  await shows(region(page, "Shaped result"), "Laptop!");

  await page.getByLabel("jq").fill('[records("list_orders"; {})]');
  await press(page, "Call tool");
  await shows(region(page, "Shaped result"), "not granted the tool list_orders");
});

test("a write sends nothing until it is confirmed, and keeps a big integer", async (t) => {
  const { page, upstream } = await start(t, `${SHOP}/playground?tool=update_stock`);
  await page.getByLabel("quantity").fill("9007199254740993");
  await press(page, "JSON");
  assert.match(await page.getByLabel("Arguments as JSON").inputValue(), /"quantity": 9007199254740993/);
  await press(page, "Form");

  await press(page, "Call tool");
  await shows(page.getByRole("dialog"), "update_stock", "9007199254740993");
  await press(page, "Cancel");
  await press(page, "Call tool");
  await shows(page.getByRole("dialog"), "update_stock");
  assert.deepEqual(upstream.writes, []);

  await press(page, "Confirm and call");
  await shows(region(page, "Shaped result"), "saved");
  assert.deepEqual(upstream.writes, ['{"quantity":9007199254740993}']);
});

test("a client is refused a tool that it was not granted", async (t) => {
  const { page } = await start(t, `${SHOP}/playground?tool=list_orders`);
  await page.getByLabel("Call as").selectOption("reader");
  await press(page, "Call tool");
  await shows(region(page, "Result").getByRole("alert"), "list_orders");

  await page.getByLabel("Call as").selectOption("manager");
  await press(page, "Call tool");
  await shows(region(page, "Raw answer"), "HTTP 200");
});

test("edits are followed live, and a broken one loses no input", async (t) => {
  const { page, edit } = await start(t, `${SHOP}/playground?tool=get_product`);
  await getProduct(page, "P1");
  await shows(region(page, "Shaped result"), "title");

  edit("{title: .name}", "{left: .stock}");
  await shows(region(page, "Shaped result"), '"left": 7');

  edit("transform:", "transfrom:");
  await shows(page.locator(".notice"), "transfrom");

  edit("Gets one product.", "Finds a product.");
  await shows(page.getByRole("form"), "Finds a product.");
  assert.equal(await page.getByLabel("id", { exact: true }).inputValue(), "P1");
});

test("live calls show each failure's cause, and filters survive a reload", async (t) => {
  const { page, address } = await start(t, "/calls");
  await shows(page.getByRole("main"), "No calls in the last 15 minutes");

  const playground = await open(t, browser, address, `${SHOP}/playground?tool=get_product`);
  await getProduct(playground, "P1");
  await shows(region(playground, "Raw answer"), "HTTP 200");
  await getProduct(playground, "P2");

  const rows = page.locator("tbody tr");
  await shows(rows, "get_product", "upstream_status", "404", "answered with an error status");
  await shows(rows, "get_product", "ok");
  await shows(page.getByRole("figure", { name: "Errors" }), /1\s+failed/);

  await page.getByLabel("Outcome").selectOption("error");
  await page.reload();
  await shows(rows, "upstream_status");
  assert.equal(await rows.count(), 1);
  await rows.getByRole("button").click();
  await shows(page.getByRole("dialog"), "retail/shop", "404");
  await press(page, "Close");

  await page.getByLabel("Search calls").fill("nothing like it");
  await shows(page.getByRole("main"), "No calls match");
});

test("a reload keeps the tool, the search and the theme", async (t) => {
  const { page } = await start(t, SHOP);
  await page.getByLabel("Search tools").pressSequentially("get_");
  await page.getByRole("option", { name: "get_note" }).click();
  await page.getByLabel("Theme").selectOption("dark");
  await page.reload();
  await shows(region(page, "Tool"), "get_note");
  assert.equal(await page.getByLabel("Search tools").inputValue(), "get_");
  assert.equal(await page.getByRole("listbox").getByRole("option").count(), 2);
  assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "dark");
});

test("markup in descriptions and answers stays text", async (t) => {
  const { page } = await start(t, `${SHOP}/playground?tool=get_note`);
  await shows(page.getByRole("form"), MARKUP);
  await press(page, "Call tool");
  await shows(region(page, "Raw answer"), MARKUP);
  await shows(region(page, "Shaped result"), MARKUP);
  assert.equal(await page.locator("#markup, main img").count(), 0);
});

test("the keyboard alone can make and confirm a call", async (t) => {
  const { page, upstream } = await start(t, "/");
  const { keyboard } = page;
  await tabTo(page.getByRole("link", { name: "shop", exact: true }));
  await keyboard.press("Enter");
  await tabTo(section(page, "Playground"));
  await keyboard.press("Enter");
  await page.getByRole("form").waitFor();
  await keyboard.press("/");
  await keyboard.type("get_");
  await tabTo(page.getByRole("listbox"));
  await keyboard.press("ArrowDown");
  await shows(page.getByRole("option", { selected: true }), "get_");
  assert.ok(new URL(page.url()).searchParams.has("tool"));

  await keyboard.press("/");
  await keyboard.press("Control+A");
  await keyboard.type("stock");
  await tabTo(page.getByRole("listbox"));
  await keyboard.press("Home");
  await tabTo(page.getByLabel("quantity"));
  await keyboard.type("3");

  // A second Enter lands on Cancel, and the focus goes back to the field.
  await keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await keyboard.press("Enter");
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.deepEqual(upstream.writes, []);

  await keyboard.press("Enter");
  await tabTo(page.getByRole("button", { name: "Confirm and call" }));
  await keyboard.press("Enter");
  await shows(region(page, "Shaped result"), "saved");
  assert.deepEqual(upstream.writes, ['{"quantity":3}']);
});

test("a missing token, a wrong address and a stopped console are each explained", async (t) => {
  const { page, address, stop } = await start(t, "/connection/retail/absent");
  await shows(page.getByRole("alert"), "absent");

  const stranger = await open(t, browser, new URL(address).origin);
  await shows(stranger.getByRole("main"), "Open the address that the console printed");

  stop();
  await shows(page.getByRole("alert"), "The console does not answer.");
});
