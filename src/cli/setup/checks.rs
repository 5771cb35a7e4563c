//! What usually goes wrong, found before anything is changed.

use std::io::ErrorKind;
use std::net::{IpAddr, TcpListener, UdpSocket};

use linklet::certificates::addresses_of;
use linklet::config::HttpsSettings;
use url::{Host, Url};

use crate::cli::failure::{Failure, Outcome};
use crate::cli::output::note;

/// In lower case and punycode. A pasted URL will do.
pub fn domain_in(text: &str) -> Result<String, String> {
    let text = text.trim();
    let url = Url::parse(&format!("https://{}", text.split_once("://").map_or(text, |it| it.1)));
    let url = url.ok().filter(|url| {
        url.path() == "/" && url.query().is_none() && url.host_str() == Some(url.authority())
    });
    let name = match url.as_ref().and_then(Url::host) {
        Some(Host::Domain(name)) => name.strip_suffix('.').unwrap_or(name),
        Some(_) => return Err("a certificate needs a domain name, not an address".into()),
        None => "",
    };
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    match name.contains('.') && name.split('.').all(is_label) {
        true => Ok(name.into()),
        false => Err("write a domain name alone, such as sho.rt".into()),
    }
}

/// Only the authority can tell for sure: behind NAT, the right address is not this machine's own.
pub fn name(domain: &str) -> Outcome {
    let addresses = addresses_of(domain);
    if addresses.is_empty() {
        return Err(Failure::new(format_args!(
            "{domain} doesn't resolve\nAt your DNS provider, give it an A record with this server's \
             public address. That can take some minutes to show; then run this command again."
        )));
    }
    let is_own = |address: &IpAddr| UdpSocket::bind((*address, 0)).is_ok();
    for address in addresses.iter().filter(|address| !is_own(address)) {
        note(format_args!(
            "warning: {domain} leads to {address}, which is not an address of this machine. Unless \
             that forwards ports 80 and 443 to here, change or delete its {} record.",
            if address.is_ipv4() { "A" } else { "AAAA" }
        ));
    }
    Ok(())
}

pub fn ports(https: &HttpsSettings) -> Outcome {
    for address in [https.listen, https.http_listen].into_iter().flatten() {
        if TcpListener::bind(address).is_err_and(|error| error.kind() == ErrorKind::AddrInUse) {
            return Err(Failure::new(format_args!(
                "port {0} is taken\nSee by what with `ss -ltnp sport = :{0}`. Stop and disable that, \
                 as in `systemctl disable --now nginx`; or keep it as linklet's proxy, as the \
                 manual's deploying.md describes.",
                address.port()
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_may_be_pasted_in_any_form_that_means_only_a_name() {
        for text in ["sho.rt", " Sho.RT. ", "https://sho.rt/", "http://sho.rt", "sho.rt:443"] {
            assert_eq!(domain_in(text).as_deref(), Ok("sho.rt"), "{text}");
        }
        assert_eq!(domain_in("bücher.example").as_deref(), Ok("xn--bcher-kva.example"));
        for text in ["", "localhost", "*.sho.rt", "sho.rt/s", "sho.rt:8443", "me@sho.rt", "a..b"] {
            assert!(domain_in(text).unwrap_err().contains("name alone"), "{text}");
        }
        assert!(domain_in("192.0.2.1").unwrap_err().contains("not an address"));
    }
}
