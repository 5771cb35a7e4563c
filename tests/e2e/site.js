// A linklet of the test's own on loopback, with or without a proxy in front.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

const LOOPBACK = "127.0.0.1";
const START_ATTEMPTS_MAX = 600;
/** Debian's libfaketime, which moves only the wall clock, by the seconds in a file. */
const FAKE_TIME = {
  LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1",
  FAKETIME_TIMESTAMP_FILE: "clock",
  FAKETIME_NO_CACHE: "1",
  FAKETIME_DONT_FAKE_MONOTONIC: "1",
};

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

/**
 * Starts a site that ends with the test `t`. `settings` are lines for its settings file. With
 * `time`, its clock starts there, and `setTime` moves it.
 */
export async function startSite(t, { proxy, settings = "", time }) {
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
  const start = (program, flags, variables) => {
    const env = { PATH: process.env.PATH, HOME: folder, ...variables };
    const child = spawn(program, flags, { cwd: folder, env });
    child.stderr.on("data", (text) => (log += text));
    const closed = once(child, "close");
    const stop = () => (child.kill(), closed);
    stops.push(stop);
    return stop;
  };
  const setTime = (utc) => {
    const seconds = Math.round((Date.parse(utc) - Date.now()) / 1000);
    renameSync(save("next-clock", `${seconds < 0 ? "" : "+"}${seconds}`), join(folder, "clock"));
  };
  if (time) setTime(time);
  const serve = () => start(process.env.LINKLET, [...config, "serve"], time && FAKE_TIME);
  let stopServer = serve();
  if (front) start(proxy, front.flags(save(`${proxy}.conf`, front.settings(frontPort, listen))));

  const site = {
    url,
    command: (...words) =>
      execFileSync(process.env.LINKLET, [...config, ...words], { stdio: "pipe" })
        .toString()
        .trim(),
    /** The status of a request from `from`, which is another loopback address. */
    ask: (from, path, body) => ask(new URL(url + path), from, body),
    setTime,
    async restart() {
      await stopServer();
      stopServer = serve();
      await whenReady();
    },
  };
  async function whenReady() {
    for (let attempt = 0; attempt < START_ATTEMPTS_MAX; attempt++) {
      if ((await site.ask(LOOPBACK, "/readyz").catch(() => 0)) === 200) return site;
      await setTimeout(100);
    }
    throw new Error(`the site did not start:\n${log}`);
  }
  return whenReady();
}

/** A way to a site, on which the answer to a form can be held back. */
export async function startLaggingWay(t, site) {
  const way = { isLagging: false, onForm: () => {} };
  const server = http.createServer((request, response) => {
    const { method, headers } = request;
    const upstream = http.request(site.url + request.url, { method, headers }, (answer) => {
      if (method === "POST" && way.isLagging) {
        way.isLagging = false;
        answer.resume();
        return way.onForm();
      }
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    request.pipe(upstream);
  });
  await once(server.listen(0, LOOPBACK), "listening");
  t.after(() => server.close().closeAllConnections());
  return {
    url: `http://${LOOPBACK}:${server.address().port}`,
    /** Holds back the next form's answer for good. Resolves once the site has given it. */
    lag: () => new Promise((onForm) => Object.assign(way, { isLagging: true, onForm })),
  };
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
