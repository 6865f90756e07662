//! Who is answered. A server holds people's mail, and any web page that its user opens can send it requests.

use std::net::IpAddr;

use anyhow::{Result, anyhow};
use axum::http::{HeaderMap, HeaderName, StatusCode, header, uri::Authority};
use cross_common::ensure_argument;

use crate::{error::Refusal, options::Options};

/// The checks that every request passes.
pub(crate) struct Access {
    /// The token's hash, since hashes are compared in constant time.
    token: Option<blake3::Hash>,
    /// The names that a request may give as its host.
    names: Vec<String>,
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A token that nobody can guess, in hexadecimal.
pub(crate) fn random_token() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a token ({error}): set CROSS_TOKEN"))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

impl Access {
    /// Refuses options under which anyone on a network could read the data.
    pub fn new(options: &Options, address: IpAddr) -> Result<Access> {
        let is_token = |token: &String| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure_argument!(
            options.token.iter().all(is_token),
            "a token is ASCII letters, digits and signs, with no space"
        );
        ensure_argument!(
            !options.no_token || options.token.is_none(),
            "`no_token` contradicts CROSS_TOKEN and `token`: leave one of them out"
        );
        ensure_argument!(
            options.token.is_some() || address.is_loopback() && options.allowed_hosts.is_empty(),
            "other machines could read and add to the data: leave out `no_token`"
        );
        for name in &options.allowed_hosts {
            let is_name = name.parse::<Authority>().is_ok_and(|authority| authority.host() == name);
            ensure_argument!(is_name, "`allow_host` takes a name without a scheme or a port, such as mail.example.org");
        }
        let names = options.allowed_hosts.iter().cloned().chain([options.host.clone(), "localhost".into()]).collect();
        Ok(Access { token: options.token.as_ref().map(|token| blake3::hash(token.as_bytes())), names })
    }

    /// Refuses a request from another site's page, which shows in `Origin`, or in `Host` if that site has pointed its own
    /// name at this machine.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let host = text(headers, header::HOST).unwrap_or_default();
        if !self.is_own(host) {
            let message = "the request's Host is not this server: to serve under a name, start it with `cross serve --allow-host NAME`";
            return Err(Refusal::new(StatusCode::FORBIDDEN, message));
        }
        let is_same = |origin: &str| origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(host));
        if !text(headers, header::ORIGIN).is_none_or(is_same) {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "the request's Origin is another site"));
        }
        Ok(())
    }

    /// Refuses a request without the token, if there is one.
    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let given = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        if self.token.is_none() || self.token == given.map(|(_, token)| blake3::hash(token.trim().as_bytes())) {
            return Ok(());
        }
        let message = "send the server's token as `Authorization: Bearer TOKEN`: it is that of CROSS_TOKEN, or else \
                       the end of the link that the server printed";
        Err(Refusal::new(StatusCode::UNAUTHORIZED, message))
    }

    /// Any port will do, as a tunnel or a container changes it.
    fn is_own(&self, host: &str) -> bool {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
        match authority.host().trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || self.token.is_some(),
            Err(_) => self.names.iter().any(|name| name.eq_ignore_ascii_case(authority.host())),
        }
    }
}
