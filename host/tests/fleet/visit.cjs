// Usage: node visit.cjs ADDRESS [FOLDER]. Uses the site of site.rs as a reader would, prints what it
// saw as JSON, and saves screenshots in FOLDER.
const puppeteer = require("puppeteer-core");

const QUERIES = `risk=critical sort=best&severity=low status=changed&days=7
  status=withheld&cves=unchecked q=TRAVERSAL&severity=medium q=tides@2.0.0 q=tides@3 q=pypi
  status=unknown status=withheld status=changed coverage=most coverage=few coverage=none cves=some`;

const listed = (page) => page.waitForFunction(() => /servers$/.test(document.getElementById("count")?.textContent));
const follow = (page, action) => Promise.all([page.waitForNavigation(), action()]);
const overflow = () => document.documentElement.scrollWidth - document.documentElement.clientWidth;
const place = () => ({
  q: document.querySelector("[name=q]").value,
  coverage: document.querySelector("[name=coverage]").value,
  rows: document.querySelectorAll("#rows tr").length,
  top: Math.round(scrollY),
});

function atFinding() {
  const call = document.querySelector(":target");
  const { top, bottom } = call.getBoundingClientRect();
  const lines = (selector) => [...call.parentElement.querySelectorAll(selector)];
  return {
    call: call.textContent,
    callInView: call.checkVisibility() && top >= 0 && bottom <= innerHeight,
    decisive: lines(".decisive").map((line) => line.textContent),
    noiseFolded: lines(".noise li").length > 0 && lines(".noise li").every((line) => !line.checkVisibility()),
  };
}

function headingsStay() {
  const box = document.querySelector(".scroll");
  box.scrollIntoView();
  box.scrollTo(box.scrollWidth, box.scrollHeight);
  const isOnTop = (cell) => {
    const { x, y, width, height } = cell.getBoundingClientRect();
    return cell.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  };
  const headings = ["thead th:last-child", "tbody tr:last-child th"].map((it) => box.querySelector(it));
  return box.scrollTop > 0 && headings.every(isOnTop);
}

async function visit(page, address, folder) {
  const seen = { lists: {}, views: [] };
  const open = async (query) => {
    await page.goto(`${address}/index.html?${query}`);
    await listed(page);
  };
  const textOf = async (id) => {
    await page.goto(`${address}/servers/${id}.html`);
    return page.evaluate(() => document.body.textContent);
  };
  for (const query of QUERIES.split(/\s+/)) {
    await open(query);
    seen.lists[query] = await page.$$eval("#rows a", (links) => links.map((link) => link.textContent));
  }
  await open("status=unknown");
  seen.unknownRows = await page.$eval("#rows", (rows) => rows.textContent);
  [seen.failedPage, seen.withheldPage] = [await textOf("failed"), await textOf("secret")];

  await open("");
  await page.type("[name=q]", "filler");
  await page.select("[name=coverage]", "all");
  await page.click("#more");
  const link = "#rows tr:nth-child(110) a";
  await page.$eval(link, (it) => it.scrollIntoView({ block: "center" }));
  seen.left = await page.evaluate(place);
  for (const [way, goBack] of [
    ["backByBrowser", () => page.goBack()],
    ["backByLink", () => follow(page, () => page.click("nav a"))],
  ]) {
    await follow(page, () => page.click(link));
    await goBack();
    await listed(page);
    seen[way] = await page.evaluate(place);
  }

  for (const width of [1280, 360]) {
    const shoot = (name) => folder && page.screenshot({ path: `${folder}/${name}-${width}.png` });
    await page.setViewport({ width, height: 700 });
    await open("");
    await shoot("index");
    const view = { overflow: [await page.evaluate(overflow)] };
    await page.goto(`${address}/servers/open.html`);
    seen.badge = await page.$eval("#badge", (section) => ({
      loaded: section.querySelector("img").naturalWidth > 0,
      markdown: section.querySelector("pre").textContent,
    }));
    view.headingsStay = await page.evaluate(headingsStay);
    await shoot("grid");
    await page.$eval(".grid a[href$='aa']", (it) => it.click());
    await page.waitForFunction(() => document.querySelector(":target")?.checkVisibility());
    Object.assign(view, await page.evaluate(atFinding));
    await shoot("finding");
    view.overflow.push(await page.evaluate(overflow));
    await page.$eval("a[href='#term-control']", (it) => it.click());
    view.term = await page.$eval(":target + dd", (it) => it.textContent);
    seen.views.push(view);
  }
  return seen;
}

async function main([address, folder]) {
  const browser = await puppeteer.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    // Without its cache of whole pages, going back has to rebuild the list.
    args: ["--no-sandbox", "--disable-features=BackForwardCache"],
    pipe: true,
    timeout: 180_000,
  });
  try {
    const [page, errors] = [await browser.newPage(), []];
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.location().url?.endsWith(".ico") || errors.push(message.text()));
    page.on("dialog", (dialog) => errors.push(dialog.message()) && dialog.dismiss());
    console.log(JSON.stringify({ errors, ...(await visit(page, address, folder)) }));
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2));
