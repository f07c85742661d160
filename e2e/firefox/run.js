// Usage: node run.js FIREFOX HOST_URL FILE...
// Runs the cases in Firefox over WebDriver BiDi, and prints a JSON array of { file, name, failure }.
import puppeteer from "puppeteer-core";

const CASES_AT_ONCE = 6;
const [executablePath, url, ...files] = process.argv.slice(2);

const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath,
  acceptInsecureCerts: true,
  networkEnabled: false,
  extraPrefsFirefox: { "network.proxy.type": 0 },
});
try {
  const page = await browser.newPage();
  await page.goto(url);
  const cases = await page.evaluate(async (files) => (await import("/kit/host.js")).list(files), files);
  const remaining = cases.values();
  const work = async () => {
    for (const one of remaining)
      one.failure = await page.evaluate(async (one) => (await import("/kit/host.js")).run(one), one);
  };
  await Promise.all(Array.from({ length: CASES_AT_ONCE }, work));
  console.log(JSON.stringify(cases));
} finally {
  await browser.close();
}
