// A linklet of the test's own on loopback, with or without a proxy in front.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

const LOOPBACK = "127.0.0.1";
const START_ATTEMPTS_MAX = 600;

/** Each proxy's scheme, settings file and arguments. Both pass `/go/` on whole. */
const PROXIES = {
  caddy: {
    scheme: "https",
    settings: (port, upstream) => `{
        admin off
        auto_https disable_redirects
        skip_install_trust
        storage file_system .
      }
      short.test:${port} {
        bind ${LOOPBACK}
        tls internal
        reverse_proxy /go/* ${upstream}
      }`,
    flags: (file) => ["run", "--adapter", "caddyfile", "--config", file],
  },
  nginx: {
    scheme: "http",
    settings: (port, upstream) => `daemon off; master_process off; pid nginx.pid; events {}
      http {
        access_log off;
        ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`).join(" ")}
        server {
          listen ${LOOPBACK}:${port};
          location /go/ {
            proxy_pass http://${upstream};
            proxy_set_header X-Forwarded-For $remote_addr;
          }
        }
      }`,
    flags: (file) => ["-e", "stderr", "-p", ".", "-c", file],
  },
};

/** Starts a site that ends with the test `t`. `settings` are lines for its settings file. */
export async function startSite(t, { proxy, settings = "" }) {
  const folder = mkdtempSync(join(tmpdir(), "linklet-e2e-"));
  const stops = [];
  t.after(async () => {
    await Promise.all(stops.map((stop) => stop()));
    rmSync(folder, { recursive: true });
  });
  const save = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const [port, frontPort] = [await freePort(), await freePort()];
  const listen = `${LOOPBACK}:${port}`;
  const front = PROXIES[proxy];
  const url = front ? `${front.scheme}://short.test:${frontPort}/go` : `http://${listen}`;
  const behindProxy = front ? `base_url = "${url}"\ntrusted_proxies = ["${LOOPBACK}"]` : "";
  const toml = `listen = "${listen}"\ndata_dir = "data"\n${behindProxy}\n${settings}`;
  const config = ["--config", save("linklet.toml", toml)];

  let log = "";
  const start = (program, flags) => {
    const env = { PATH: process.env.PATH, HOME: folder };
    const child = spawn(program, flags, { cwd: folder, env });
    child.stderr.on("data", (text) => (log += text));
    const closed = once(child, "close");
    stops.push(() => (child.kill(), closed));
  };
  start(process.env.LINKLET, [...config, "serve"]);
  if (front) start(proxy, front.flags(save(`${proxy}.conf`, front.settings(frontPort, listen))));

  const site = {
    url,
    command: (...words) =>
      execFileSync(process.env.LINKLET, [...config, ...words], { stdio: "pipe" })
        .toString()
        .trim(),
    /** The status of a request from `from`, which is another loopback address. */
    ask: (from, path, body) => ask(new URL(url + path), from, body),
  };
  for (let attempt = 0; attempt < START_ATTEMPTS_MAX; attempt++) {
    if ((await site.ask(LOOPBACK, "/readyz").catch(() => 0)) === 200) return site;
    await setTimeout(100);
  }
  throw new Error(`the site did not start:\n${log}`);
}

/** Starts a web site for links to lead to, whose every page is titled with its own path. */
export async function startDestination(t) {
  const server = http.createServer((request, response) => {
    response.setHeader("Content-Type", "text/html").end(`<h1>Arrived at ${request.url}</h1>`);
  });
  await once(server.listen(0, LOOPBACK), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://destination.test:${server.address().port}`;
}

/** A port left in TIME_WAIT, so that only a server that names it can have it. */
async function freePort() {
  const server = net.createServer((socket) => socket.destroy());
  await once(server.listen(0, LOOPBACK), "listening");
  const { port } = server.address();
  await once(net.connect(port, LOOPBACK).resume(), "close");
  await once(server.close(), "close");
  return port;
}

async function ask(url, localAddress, body) {
  const request = (url.protocol === "https:" ? https : http).request(url, {
    method: body ? "POST" : "GET",
    hostname: LOOPBACK,
    headers: { host: url.host },
    localAddress,
    // The proxy has just made its own certificate.
    rejectUnauthorized: false,
  });
  const [response] = await once(request.end(JSON.stringify(body)), "response");
  return response.resume().statusCode;
}
