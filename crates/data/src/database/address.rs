//! Where a database is. A password stays inside this file's values, and is never shown or stored.

use std::{fmt, fs, path::Path};

use anyhow::{Context, Result};
use cross_common::{ensure_argument, invalid_argument};
use sqlx::{postgres::PgConnectOptions, sqlite::SqliteConnectOptions};
use url::Url;

use crate::table::ensure_not_duckdb;

/// The rows that SQLite's thread may read ahead.
const ROWS_AHEAD: usize = 4096;

/// A database. It is displayed as an address that opens it from any folder, without the password.
#[derive(Clone)]
pub(crate) struct Address {
    shown: String,
    pub(super) options: Options,
    /// Whether it was given with a password.
    pub has_password: bool,
}

#[derive(Clone)]
pub(super) enum Options {
    Sqlite(Box<SqliteConnectOptions>),
    Postgres(Box<PgConnectOptions>),
}

/// Whether a file's name is an address instead, which no message may repeat.
pub(crate) fn is_url(name: &str) -> bool {
    let is_scheme = |start: &str| start.len() > 1 && !start.contains(['/', '\\']);
    // That includes libpq's `host=… password=…`, and an address that lacks a slash.
    let is_named = ["sqlite:", "postgres:", "postgresql:"].iter().any(|scheme| name.starts_with(scheme));
    is_named || name.contains("password=") || name.split_once("://").is_some_and(|(start, _)| is_scheme(start))
}

/// Refuses an address where a dataset or a run belongs, before any message can repeat its password.
pub fn ensure_no_address(name: &Path) -> Result<()> {
    let is_address = is_url(&name.to_string_lossy());
    ensure_argument!(!is_address, "a database is read by `cross data import URL --query SQL --name NAME`");
    Ok(())
}

impl Address {
    /// Reads `postgres://…`, `sqlite:FILE` or the path of an SQLite file.
    pub fn parse(address: &str, offline: bool) -> Result<Address> {
        let (scheme, rest) =
            if is_url(address) { address.split_once(':').unwrap_or_default() } else { ("sqlite", address) };
        // SQLAlchemy names its driver after a plus.
        match &*scheme.split('+').next().unwrap_or_default().to_lowercase() {
            "sqlite" | "duckdb" => Address::of_file(Path::new(rest.strip_prefix("//").unwrap_or(rest))),
            "postgres" | "postgresql" => Address::of_server(&format!("postgres:{rest}"), offline),
            _ => Err(invalid_argument!(
                "only sqlite:FILE and postgres://HOST/DATABASE are read: export any other database as Parquet, or \
                 pass its rows from Python"
            )),
        }
    }

    fn of_file(path: &Path) -> Result<Address> {
        let path = fs::canonicalize(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure_not_duckdb(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let options = SqliteConnectOptions::new().filename(&path).read_only(true).row_buffer_size(ROWS_AHEAD);
        let shown = format!("sqlite:{}", path.display());
        Ok(Address { shown, options: Options::Sqlite(options.into()), has_password: false })
    }

    fn of_server(address: &str, offline: bool) -> Result<Address> {
        let malformed = || {
            invalid_argument!(
                "the address is not postgres://USER@HOST:PORT/DATABASE. Give a password in PGPASSWORD, or write its \
                 signs as %40, %2F and so on"
            )
        };
        let mut url = Url::parse(address).map_err(|_| malformed())?;
        let (secrets, others): (Vec<_>, Vec<_>) =
            url.query_pairs().into_owned().partition(|(key, _)| key.to_lowercase().contains("pass"));
        // A `/`, `?` or `#` in a password ends the host early, and would put the rest where it is shown.
        let is_misread = |(key, value): &(String, String)| key.contains('@') || key != "user" && value.contains('@');
        if url.path().contains('@') || url.fragment().is_some() || others.iter().any(is_misread) {
            return Err(malformed());
        }
        let options: PgConnectOptions = address.parse().map_err(|_| malformed())?;
        let host = options.get_host();
        let is_local = Url::parse(&format!("http://{host}")).is_ok_and(|url| cross_http::is_on_this_machine(&url));
        ensure_argument!(
            !offline || options.get_socket().is_some() || host.starts_with('/') || is_local,
            "`offline` allows no database on another machine"
        );
        let has_password = url.password().is_some() || !secrets.is_empty();
        url.set_password(None).ok();
        url.set_query(None);
        if !others.is_empty() {
            url.query_pairs_mut().extend_pairs(others);
        }
        Ok(Address { shown: url.into(), options: Options::Postgres(options.into()), has_password })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.shown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_password_is_shown() {
        let shown =
            |address: &str| Address::parse(address, false).map_or_else(|own| format!("{own:#}"), |own| own.shown);
        assert_eq!(shown("postgresql+psycopg://ann:s3cret@db/shop"), "postgres://ann@db/shop");
        assert_eq!(shown("postgres://db/shop?password=s3cret&sslmode=require"), "postgres://db/shop?sslmode=require");
        for password in ["s3@cret", "1/s3cret", "1#s3cret", "1?s3cret", "1?s3=cret", "s3:cret", "s3/cret", "s3%40cret"]
        {
            for scheme in ["postgres", "mysql"] {
                let shown = shown(&format!("{scheme}://ann:{password}@db/shop"));
                assert!(!shown.contains("s3") && !shown.contains("cret"), "{shown}");
            }
        }
        for address in ["host=db password=s3cret", "postgres:/ann:s3cret@db/shop"] {
            assert!(!shown(address).contains("s3cret"));
        }
        assert!(Address::parse("postgres://db.example.org/shop", true).is_err());
        assert!(Address::parse("postgres://localhost/shop", true).is_ok());
    }
}
