// Chromium for the scripts beside this one. Run ./setup --browser first.
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";

export const folder = process.env.PERFETTO_DIR ?? `${os.tmpdir()}/perfetto-viewers`;

// Calls visit() with a page that can reach nothing on the network but addresses under `base`.
export async function withPage(base, visit) {
  const { chromium } = createRequire(`${folder}/`)("playwright-core");
  const browser = await chromium.launch({
    executablePath: process.env.PATH.split(":").map((dir) => `${dir}/chromium`).find(fs.existsSync),
    args: [
      ...["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
      ...["--disable-component-update", "--disable-sync", "--enable-unsafe-swiftshader"],
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
  try {
    const context = await browser.newContext({ viewport: { width: 1400, height: 800 }, serviceWorkers: "block" });
    await context.route((url) => /^https?:/.test(url.href) && !url.href.startsWith(base), (route) => route.abort());
    await context.routeWebSocket(/./, (socket) => socket.close());
    const page = await context.newPage();
    page.setDefaultTimeout(90_000);
    await visit(page);
  } finally {
    await browser.close();
  }
}
