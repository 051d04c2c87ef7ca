#!/usr/bin/env node
// Opens an address in Chromium as a person, and does what each page asks: signs in at examples/tutorial/issuer.mjs,
// allows a client, and fills in an account. It prints the pages that it saw, as JSON.
//
// It has script off and a phone's width, and uses only the keyboard. It fails on a page that scrolls sideways or breaks
// its own content security policy. Its one argument is the address, so it can be $BROWSER. The rest is in variables:
//
//   PERSON     who signs in
//   ACCOUNT    the account's fields, as JSON; by default the person's name and password in office.py
//   PRESS      a button or link to press once, on the first page that has it, such as "Deny" or "Sign out"
//   FIELDS     what to type before that press, as JSON, such as {"reason": "Too much"}
//   COOKIES    a file that keeps the cookies from one run to the next
//   SHOTS      a directory for screenshots of each page
//   NODE_PATH  the node_modules that has playwright-core
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const { PERSON, ACCOUNT, PRESS, FIELDS = "{}", COOKIES, SHOTS, CHROMIUM = "/usr/bin/chromium" } = process.env;
const PHONE = { width: 360, height: 740 };
const DESKTOP = { width: 1280, height: 800 };
const MAX_PAGES = 10;
const MAX_TABS = 30;

const browser = await chromium.launch({
  executablePath: CHROMIUM,
  // It can reach only loopback and the local cluster's node.
  args: [
    "--host-resolver-rules=MAP localhost 127.0.0.1, MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE 10.200.0.1",
  ],
});
const storageState = COOKIES && existsSync(COOKIES) ? COOKIES : undefined;
const page = await browser.newPage({ javaScriptEnabled: false, viewport: PHONE, storageState });
const button = (name) => page.getByRole("button", { name });
const has = async (locator) => (await locator.count()) > 0;

let status;
const violations = [];
page.on("response", (response) => {
  if (response.request().isNavigationRequest()) status = response.status();
});
page.on("console", (message) => {
  if (message.text().includes("Content Security Policy")) violations.push(message.text());
});

async function tabTo(locator) {
  for (let presses = 0; presses < MAX_TABS; presses++) {
    if (await has(locator.and(page.locator(":focus")))) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab does not reach ${locator}`);
}

async function submit(control, fields = {}) {
  for (const [field, value] of Object.entries(fields)) {
    await tabTo(page.locator(`:is(input, textarea)[name="${field}"]`));
    await page.keyboard.press("Control+A");
    await page.keyboard.insertText(value);
  }
  await tabTo(control);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

async function photograph(name) {
  for (const [look, colorScheme, size] of [
    ["dark", "dark", DESKTOP],
    ["light", "light", DESKTOP],
    ["phone", "light", PHONE],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    await page.screenshot({ path: `${SHOTS}/${name}-${look}.png`, fullPage: true });
  }
}

async function read() {
  const { text, alerts, width } = await page.evaluate(() => ({
    text: document.body.innerText,
    alerts: Array.from(document.querySelectorAll("[role=alert]"), (alert) => alert.innerText),
    width: document.documentElement.scrollWidth,
  }));
  assert.ok(width <= PHONE.width, `${page.url()} is ${width} px wide`);
  if (SHOTS) await photograph(`${await page.title()} ${status} ${alerts[0] ?? ""}`.slice(0, 70).trim().replace(/\W+/g, "-"));
  return { url: page.url(), status, text, alerts };
}

const account = ACCOUNT ? JSON.parse(ACCOUNT) : { username: PERSON, password: `example-${PERSON}-password` };
let wanted = PRESS && button(PRESS).or(page.getByRole("link", { name: PRESS })).first();

/** Does what the page asks, and says whether it asked for anything. A form that was refused is not sent again. */
async function answer({ alerts }) {
  if (wanted && (await has(wanted))) {
    await submit(wanted, JSON.parse(FIELDS));
    wanted = undefined;
    return true;
  }
  if (alerts.length > 0) return false;
  for (const [name, fields] of [
    [/^Allow$/, {}],
    [/^Sign in$/, { login: PERSON, password: `example-${PERSON}-sso` }],
    // With script off, the issuer needs a press to change from one person to another.
    [/^Continue$/, {}],
    // An account by OAuth has no fields.
    [/^Connect$/, (await has(page.locator("input:visible"))) ? account : {}],
  ]) {
    if (await has(button(name))) {
      await submit(button(name), fields);
      return true;
    }
  }
  return false;
}

const seen = [];
try {
  await page.goto(process.argv[2]);
  do {
    assert.ok(seen.length < MAX_PAGES, "The pages go round in a circle");
    seen.push(await read());
  } while (await answer(seen.at(-1)));
  assert.ok(!wanted, `No page has "${PRESS}"`);
  if (COOKIES) await page.context().storageState({ path: COOKIES });
} finally {
  console.log(JSON.stringify(seen));
  for (const violation of violations) console.error(violation);
  await browser.close();
}
process.exitCode = violations.length > 0 ? 1 : 0;
