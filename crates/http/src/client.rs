//! Clients, and what a response's headers say.

use std::{net::IpAddr, time::Duration};

use anyhow::{Context, Result};
use jiff::{Timestamp, fmt::rfc2822};
use reqwest::{Client, ClientBuilder, Url, header::HeaderMap};

/// Whether `url` is a loopback address.
pub fn is_on_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// A client for `url`, with the options that `configure` adds. It goes through no proxy to reach this machine, and an
/// `http` address works on a system without CA certificates.
pub fn client(url: &Url, configure: impl Fn(ClientBuilder) -> ClientBuilder) -> Result<Client> {
    let builder = || {
        let builder = configure(Client::builder().user_agent("cross"));
        if is_on_this_machine(url) { builder.no_proxy() } else { builder }
    };
    match builder().build() {
        Err(_) if url.scheme() == "http" => Ok(builder().tls_certs_only([]).build()?),
        built => built.context("cannot set up HTTPS: install the system's CA certificates, or set SSL_CERT_FILE"),
    }
}

/// The text of a header, if it is there and is ASCII.
pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// The wait that a response asks for, by `retry-after-ms` or by `Retry-After` in seconds or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    let until_date = || {
        let date = rfc2822::DateTimeParser::new().parse_timestamp(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or(number("retry-after")).or_else(until_date)?;
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_of_its_forms() {
        let wait = |name: &str, value: &str| {
            retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
        };
        assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(wait("retry-after", "1.5"), Some(Duration::from_millis(1500)));
        assert!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT").unwrap().as_secs() > 1_000_000_000);
        for useless in ["Sun, 06 Nov 1994 08:49:37 GMT", "soon", "-1", "NaN", "1e99"] {
            assert_eq!(wait("retry-after", useless), None, "{useless}");
        }
    }
}
