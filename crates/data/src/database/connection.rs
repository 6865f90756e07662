//! Reads a database, and never writes to it. Each value becomes the cell that a user would write in a CSV file.

use std::{fmt::Write, iter, sync::mpsc, thread, time::Duration};

use anyhow::{Context, Result, anyhow};
use cross_common::invalid_argument;
use cross_graph::Texts;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Executor, PgConnection, Row, SqlSafeStr, SqliteConnection, Statement, TypeInfo,
    ValueRef, postgres::PgRow, sqlite::SqliteRow,
};

use super::address::{Address, Options};
use crate::table::{BATCH_ROWS, Column, LIST_SEPARATOR, float_text, write_bytes};

const CONNECTING: Duration = Duration::from_secs(30);
/// The batches that may wait for the reader, which bounds the memory.
const BATCHES_AHEAD: usize = 4;

/// The name and the type of each column of a query.
pub(crate) type Heading = Vec<[String; 2]>;

enum Connection {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

enum Record {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

/// sqlx's message has that of its cause already.
fn plain(error: sqlx::Error) -> anyhow::Error {
    match error {
        sqlx::Error::Database(error) => anyhow!("{}", error.message()),
        sqlx::Error::Io(error) => anyhow!("the connection failed: {error}"),
        error => anyhow!("{error}"),
    }
}

impl Connection {
    async fn open(address: &Address) -> Result<Connection> {
        let open = async {
            Ok(match &address.options {
                Options::Sqlite(options) => Connection::Sqlite(options.connect().await?),
                Options::Postgres(options) => {
                    let mut connection = options.connect().await?;
                    connection.execute("BEGIN READ ONLY").await?;
                    Connection::Postgres(connection)
                }
            })
        };
        let opened = tokio::time::timeout(CONNECTING, open).await.context("the server does not answer")?;
        opened.map_err(|error| match plain(error) {
            error if error.to_string().contains("password") => anyhow!("{error}: give it in PGPASSWORD or ~/.pgpass"),
            error => error,
        })
    }

    async fn heading(&mut self, sql: &str) -> Result<Heading> {
        fn of(columns: &[impl sqlx::Column]) -> Heading {
            columns.iter().map(|own| [own.name(), own.type_info().name()].map(String::from)).collect()
        }
        let sql = AssertSqlSafe(sql).into_sql_str();
        let heading = match self {
            Connection::Sqlite(own) => own.prepare(sql).await.map(|found| of(found.columns())),
            Connection::Postgres(own) => own.prepare(sql).await.map(|found| of(found.columns())),
        };
        heading.map_err(|error| match error {
            sqlx::Error::Database(error) => invalid_argument!("the `query` fails: {}", error.message()),
            error => plain(error),
        })
    }

    /// PostgreSQL answers an unprepared query in text, which is exact for every type.
    fn records(&mut self, sql: &str) -> BoxStream<'_, sqlx::Result<Record>> {
        let query = sqlx::raw_sql(AssertSqlSafe(sql));
        match self {
            Connection::Sqlite(own) => query.fetch(own).map_ok(Record::Sqlite).boxed(),
            Connection::Postgres(own) => query.fetch(own).map_ok(Record::Postgres).boxed(),
        }
    }
}

impl Record {
    /// Writes the value of a column of this type.
    fn write(&self, column: usize, kind: &str, cell: &mut String) -> Result<()> {
        match self {
            // In SQLite each value has a type of its own.
            Record::Sqlite(row) => match row.try_get_raw(column)? {
                value if value.is_null() => {}
                value => match value.type_info().name() {
                    "INTEGER" => write!(cell, "{}", row.try_get_unchecked::<i64, _>(column)?)?,
                    "REAL" => *cell += &float_text(row.try_get_unchecked(column)?),
                    "BLOB" => {
                        let bytes: &[u8] = row.try_get_unchecked(column)?;
                        write_bytes(bytes, bytes.len() == 16, cell)?;
                    }
                    _ => *cell += row.try_get_unchecked::<&str, _>(column)?,
                },
            },
            Record::Postgres(row) => match (kind, row.try_get_unchecked::<Option<&str>, _>(column)?) {
                (_, None) => {}
                ("BOOL", Some(flag)) => *cell += if flag == "t" { "true" } else { "false" },
                ("NUMERIC", Some(number)) if number.contains('.') => {
                    *cell += number.trim_end_matches('0').trim_end_matches('.');
                }
                ("FLOAT4" | "FLOAT8", Some(number)) => *cell += &float_text(number.parse()?),
                (_, Some(list)) if kind.ends_with("[]") && !list.starts_with("{{") => {
                    let items: Vec<Option<String>> = row.try_get_unchecked(column)?;
                    *cell += &Vec::from_iter(items.into_iter().flatten()).join(&LIST_SEPARATOR.to_string());
                }
                (_, Some(text)) => *cell += text,
            },
        }
        Ok(())
    }
}

enum Message {
    Heading(Heading),
    Batch(Vec<Column>),
    End(Result<()>),
}

/// Sends the heading, and then the rows until nobody listens.
async fn fetch(address: &Address, sql: &str, out: &mpsc::SyncSender<Message>) -> Result<()> {
    let mut connection = Connection::open(address).await?;
    let heading = connection.heading(sql).await?;
    let send = |message| out.send(message).map_err(|_| anyhow!("the reader has left"));
    send(Message::Heading(heading.clone()))?;
    let empty = || Vec::from_iter(heading.iter().map(|[name, _]| (name.clone(), Texts::default())));
    let (mut records, mut batch, mut cell, mut rows) = (connection.records(sql), empty(), String::new(), 0);
    while let Some(record) = records.try_next().await.map_err(plain)? {
        rows += 1;
        for (column, ((name, cells), [_, kind])) in batch.iter_mut().zip(&heading).enumerate() {
            cell.clear();
            record.write(column, kind, &mut cell).map_err(|error| anyhow!("column {name:?} of row {rows}: {error}"))?;
            cells.push(&cell);
        }
        if rows % BATCH_ROWS == 0 {
            send(Message::Batch(std::mem::replace(&mut batch, empty())))?;
        }
    }
    send(Message::Batch(batch))
}

impl Address {
    /// A query's heading, and its rows in batches. They end with an error unless the database has sent them all.
    pub(crate) fn read(&self, sql: &str) -> Result<(Heading, impl Iterator<Item = Result<Vec<Column>>> + use<>)> {
        let (address, sql, (out, messages)) = (self.clone(), sql.to_owned(), mpsc::sync_channel(BATCHES_AHEAD));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        thread::spawn(move || out.send(Message::End(runtime.block_on(fetch(&address, &sql, &out)))).ok());
        let broken = || anyhow!("the database's reader has stopped");
        let heading = match messages.recv() {
            Ok(Message::Heading(heading)) => heading,
            Ok(Message::End(Err(error))) => return Err(error),
            _ => return Err(broken()),
        };
        let next = move || match messages.recv() {
            Ok(Message::Batch(batch)) => Some(Ok(batch)),
            Ok(Message::End(outcome)) => outcome.err().map(Err),
            _ => Some(Err(broken())),
        };
        Ok((heading, iter::from_fn(next).fuse()))
    }

    /// The first cell of a query's answer, unless that is empty.
    pub(super) fn first_cell(&self, sql: &str) -> Result<Option<String>> {
        let batch = self.read(sql)?.1.next().transpose()?.unwrap_or_default();
        Ok(batch.first().and_then(|(_, cells)| cells.iter().find(|cell| !cell.is_empty()).map(String::from)))
    }

    /// The function that writes a value as a literal of SQL.
    pub(super) fn quoting(&self) -> &'static str {
        if matches!(self.options, Options::Sqlite(_)) { "quote" } else { "quote_literal" }
    }
}
