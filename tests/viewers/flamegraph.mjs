#!/usr/bin/env node
// flamegraph.mjs SVG STEP...: works a flame graph in Chromium, and prints what it shows at first and after each
// step, as a line of JSON. A step is click=NAME, search=TEXT, key=KEY, reset, invert or screenshot=FILE.
import { pathToFileURL } from "node:url";
import { withPage } from "./browser.mjs";

const [file, ...steps] = process.argv.slice(2);
const address = pathToFileURL(file).href;

function look() {
  const frames = [...document.querySelectorAll("#frames > svg")].map((frame) => ({
    title: frame.querySelector("title").textContent,
    share: frame.width.baseVal.value / document.documentElement.clientWidth,
    colour: getComputedStyle(frame.querySelector("rect")).fill,
    label: frame.querySelector("text")?.textContent,
    isInlined: frame.classList.contains("inlined"),
    isMatch: frame.classList.contains("match"),
  }));
  return { frames, matched: document.getElementById("matched").textContent };
}

await withPage(address, async (page) => {
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => (faults.push("a dialog opened"), dialog.dismiss()));
  page.on("request", (request) => request.url() === address || faults.push(`it asked for ${request.url()}`));
  const actions = {
    look: () => page.goto(address),
    async click(name) {
      const { frames } = await page.evaluate(look);
      await page.locator("#frames > svg > rect").nth(frames.findIndex((frame) => frame.title.startsWith(name))).click();
    },
    search: async (text) => (await page.click("#search", { clickCount: 3 }), page.keyboard.type(text)),
    key: (key) => page.keyboard.press(key),
    invert: () => page.click("#invert"),
    reset: () => page.click("#reset"),
    screenshot: (path) => page.screenshot({ path }),
  };
  for (const step of ["look", ...steps]) {
    const [action, argument] = step.split(/=(.*)/);
    await actions[action](argument);
    console.log(JSON.stringify({ ...(await page.evaluate(look)), faults }));
  }
});
