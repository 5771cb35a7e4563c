//! The alternatives, each set up to do as well as it can.

use std::fs::{self, File};
use std::io;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use may_minihttp::{HttpServer, HttpService, Request, Response};

use crate::links::{Link, write_lines};
use crate::process::{Process, free_address, output_of, scratch_folder};
use crate::tls::Issued;
use crate::wrk::CONNECTIONS;

/// The argument with which this program is the may_minihttp server.
pub const CONSTANT_ROLE: &str = "--serve-constant";

pub struct Rival {
    pub process: Process,
    pub address: SocketAddr,
}

/// nginx's settings, with the links in a `map`. It logs, limits and counts nothing.
pub struct Nginx<'a> {
    folder: tempfile::TempDir,
    last: &'a Link,
}

impl<'a> Nginx<'a> {
    pub fn new(links: &'a [Link]) -> Self {
        let folder = scratch_folder();
        let entry = |Link { code, url }: &Link| format!("/{code} \"{url}\";");
        write_lines(&folder.path().join("links.map"), links, entry);
        Self { folder, last: links.last().unwrap() }
    }

    /// Returns after its first redirect.
    pub fn start(&self) -> Rival {
        self.start_with("")
    }

    /// Gives its HTTPS address too.
    pub fn start_with_tls(&self, issued: &Issued) -> (Rival, SocketAddr) {
        let (address, pair) = (free_address(), format!("{}{}", issued.certificate, issued.key));
        fs::write(self.folder.path().join("pair.pem"), pair).unwrap();
        let directives = format!(
            "listen {address} ssl deferred backlog=4096; ssl_protocols TLSv1.2 TLSv1.3;
            ssl_certificate pair.pem; ssl_certificate_key pair.pem;"
        );
        (self.start_with(&directives), address)
    }

    fn start_with(&self, directives: &str) -> Rival {
        let (address, folder) = (free_address(), self.folder.path());
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|module| format!("{module}_temp_path temporary;"))
            .concat();
        let settings = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr;
            events {{ worker_connections 1024; }}
            http {{
                {temporary}
                access_log off; server_tokens off; keepalive_requests 1000000000;
                map_hash_max_size 4194304; map_hash_bucket_size 256;
                map $uri $destination {{ include links.map; }}
                server {{
                    listen {address} deferred backlog=4096;
                    {directives}
                    if ($destination) {{ return 302 $destination; }}
                    return 404;
                }}
            }}"
        );
        fs::write(folder.join("nginx.conf"), settings).unwrap();
        // Debian keeps it off an ordinary user's PATH.
        let debians = Path::new("/usr/sbin/nginx");
        let program = if debians.exists() { debians } else { Path::new("nginx") };
        let arguments = ["-p", folder.to_str().unwrap(), "-c", "nginx.conf"];
        Rival::start(program, &arguments, folder, address, || self.last.is_served_by(address))
    }
}

/// Redis with every link as a key of its own, or packed some 60 to a hash.
#[derive(Clone, Copy)]
pub enum Layout {
    Keys,
    Hashes,
}

pub struct Redis {
    pub server: Rival,
    _folder: tempfile::TempDir,
}

impl Redis {
    /// It syncs before each answer, and is spared the rewriting of its log.
    pub fn holding(links: &[Link], layout: Layout) -> Self {
        let (address, folder) = (free_address(), scratch_folder());
        let settings = format!(
            "bind 127.0.0.1\nport {}\ndir \"{}\"\nsave \"\"\nappendonly yes\nappendfsync always\n\
             auto-aof-rewrite-percentage 0\nhash-max-listpack-value 2048\n",
            address.port(),
            folder.path().display(),
        );
        let (config, commands) = (folder.path().join("redis.conf"), folder.path().join("commands"));
        fs::write(&config, settings).unwrap();
        let (program, arguments) = (Path::new("redis-server"), [config.to_str().unwrap()]);
        let is_ready = || TcpStream::connect(address).is_ok();
        let server = Rival::start(program, &arguments, folder.path(), address, is_ready);
        write_lines(&commands, links, |Link { code, url }| match layout {
            Layout::Keys => format!("SET {code} \"{url}\""),
            Layout::Hashes => format!("HSET {} {code} \"{url}\"", fxhash::hash32(code) >> 18),
        });
        let redis = Self { server, _folder: folder };
        output_of(redis.client("redis-cli").arg("--pipe").stdin(File::open(commands).unwrap()));
        redis
    }

    /// Sets `count` new keys to `url`, and gives the number a second.
    pub fn creations_per_second(&self, count: usize, url: &str) -> f64 {
        let mut benchmark = self.client("redis-benchmark");
        benchmark.args(["--csv", "-r", "2000000000", "-n", &count.to_string()]);
        benchmark.args(["-c", &CONNECTIONS.to_string(), "SET", "__rand_int__", url]);
        let figures = output_of(&mut benchmark);
        figures.lines().last().unwrap().split("\",\"").nth(1).unwrap().parse().unwrap()
    }

    fn client(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["-h", "127.0.0.1", "-p", &self.server.address.port().to_string()]);
        command
    }
}

impl Rival {
    /// may_minihttp, answering every request with the same redirect.
    pub fn constant() -> Self {
        let (address, program) = (free_address(), std::env::current_exe().unwrap());
        let arguments = [CONSTANT_ROLE, &address.to_string()];
        let is_ready = || TcpStream::connect(address).is_ok();
        Self::start(&program, &arguments, scratch_folder().path(), address, is_ready)
    }

    fn start(
        program: &Path,
        arguments: &[&str],
        folder: &Path,
        address: SocketAddr,
        mut is_ready: impl FnMut() -> bool,
    ) -> Self {
        let log = folder.join("log");
        let mut process = Process::server(program, arguments, &log);
        let has_started = process.wait_until(|_| is_ready());
        assert!(has_started, "{} ended: {}", program.display(), fs::read_to_string(log).unwrap());
        Self { process, address }
    }
}

#[derive(Clone)]
struct Constant;

impl HttpService for Constant {
    fn call(&mut self, _: Request, response: &mut Response) -> io::Result<()> {
        response.status_code(302, "Found").header(
            "Location: https://www.example.com/articles/2024/a-page-of-typical-length?id=1234",
        );
        Ok(())
    }
}

pub fn serve_constant(address: &str) -> ! {
    may::config().set_workers(1);
    HttpServer(Constant).start(address).unwrap().wait();
    unreachable!("the server runs until it is killed");
}
