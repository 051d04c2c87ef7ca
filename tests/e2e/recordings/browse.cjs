// Works in Django's admin as a person would, and saves the session: browse.cjs PLAYWRIGHT CHROMIUM ORIGIN FILE
const [playwright, executablePath, baseURL, path] = process.argv.slice(2);

(async () => {
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await require(playwright).chromium.launch({ executablePath, args });
  const context = await browser.newContext({ baseURL, recordHar: { path } });
  const page = await context.newPage();
  page.setDefaultTimeout(120_000);
  const submit = async (button, fields = {}) => {
    for (const [name, value] of Object.entries(fields)) await page.fill(`[name=${name}]`, value);
    await Promise.all([page.waitForEvent("load"), page.click(button)]);
  };

  await page.goto("/admin/");
  await submit("[type=submit]", { username: "agent", password: "a-typing-mistake" });
  await submit("[type=submit]", { username: "agent", password: "example-django-password" });
  await page.goto("/admin/office/customer/");
  await submit("#changelist-search [type=submit]", { q: "Acme" });
  await page.goto("/admin/office/customer/add/");
  await submit("[name=_save]", { name: "Dépôt Dune", email: "office@dune.example" });
  await page.goto("/admin/office/customer/4/change/");
  await submit("[name=_save]", { name: "Dune II" });
  await page.goto("/admin/office/customer/4/delete/");
  await submit("#content [type=submit]");
  await page.goto("/admin/auth/user/2/change/");
  await submit("[name=_save]", { first_name: "Adaline" });
  await submit("#logout-form button");
  await context.close();
  await browser.close();
})();
