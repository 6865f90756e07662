//! Imports from SQLite and PostgreSQL, and syncs. `.ci/run` starts the server that the ignored tests need.

use std::{env, fs};

use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};

use crate::sandbox::{Output, Sandbox, assert_says, expect};

/// A table `orders` in a database of its own.
struct Shop {
    sandbox: Sandbox,
    /// The address, which for a server has its password.
    url: String,
    password: String,
}

fn execute(url: &str, sql: &str) {
    let sql = sqlx::raw_sql(AssertSqlSafe(sql));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        match url.strip_prefix("sqlite:") {
            Some(_) => drop(
                sql.execute(&mut SqliteConnection::connect(&format!("{url}?mode=rwc")).await.unwrap()).await.unwrap(),
            ),
            None => drop(sql.execute(&mut PgConnection::connect(url).await.unwrap()).await.unwrap()),
        }
    });
}

impl Shop {
    fn in_sqlite() -> Shop {
        let sandbox = Sandbox::new();
        Shop { url: format!("sqlite:{}", sandbox.path("shop.db").display()), sandbox, password: "none".into() }.filled()
    }

    fn in_postgres(name: &str) -> Shop {
        let server =
            env::var("CROSS_TEST_POSTGRES").expect("CROSS_TEST_POSTGRES is postgres://USER:PASSWORD@HOST:PORT");
        ["DROP DATABASE IF EXISTS", "CREATE DATABASE"]
            .iter()
            .for_each(|sql| execute(&format!("{server}/postgres"), &format!("{sql} {name}")));
        let password = server.split([':', '@']).nth(2).unwrap().to_owned();
        Shop { sandbox: Sandbox::new(), url: format!("{server}/{name}"), password }.filled()
    }

    /// 1,500 orders, which is more than a sync reads again.
    fn filled(self) -> Shop {
        self.execute("CREATE TABLE orders (id INTEGER, customer TEXT, item BIGINT, time INTEGER, price NUMERIC, version INTEGER)");
        self.insert(0..1500);
        self
    }

    fn execute(&self, sql: &str) {
        execute(&self.url, sql);
    }

    fn insert(&self, ids: std::ops::Range<usize>) {
        let rows = ids
            .map(|id| format!("({id}, 'c{}', {}, {id}, {}.50, {id})", id % 7, (1u64 << 60) + id as u64 % 11, id % 5));
        self.execute(&format!("INSERT INTO orders VALUES {}", Vec::from_iter(rows).join(", ")));
    }

    #[track_caller]
    fn run(&self, code: i32, line: &str, query: Option<&str>) -> Output {
        let mut command = self.sandbox.command(line);
        let output =
            expect(code, command.env("PGPASSWORD", &self.password).args(query.map(|sql| format!("--query={sql}"))));
        assert!(!(output.stdout.clone() + &output.stderr).contains(&format!(":{}", self.password)));
        output
    }

    fn import(&self, name: &str, options: &str) -> Value {
        let line = format!("data import {} --name {name} --replace --feature price {options} --json", self.url);
        self.run(0, &line, Some("SELECT * FROM orders;")).json()
    }

    /// The events that a sync adds, finds present and replaces.
    fn sync(&self) -> [u64; 3] {
        let synced = self.run(0, "data sync shop --json", None).json();
        ["added", "present", "replaced"].map(|count| synced[format!("events_{count}")].as_u64().unwrap())
    }

    fn fingerprint(&self) -> Value {
        self.sandbox.json("data stats shop")["fingerprint"].take()
    }
}

fn syncs_give_what_an_import_would(shop: Shop) {
    let imported = shop.import("shop", "--key id --cursor VERSION");
    let rows = (0..1500u64).map(|id| format!("c{},{},{id},{}.5\n", id % 7, (1 << 60) + id % 11, id % 5));
    shop.sandbox.write("same.csv", format!("customer,item,time,price\n{}", String::from_iter(rows)));
    assert_eq!(
        imported["fingerprint"],
        shop.sandbox.json("data import same.csv --name same --feature price")["fingerprint"]
    );

    // One row is new, one is committed late, one has no cursor, and an old one is corrected.
    shop.insert(1500..1501);
    shop.execute("INSERT INTO orders VALUES (1501, 'late', 1, 3, 1, 1400), (1502, 'unnumbered', 1, 4, 1, NULL)");
    shop.execute("UPDATE orders SET price = 9, version = 1600 WHERE id = 5");
    assert_eq!(shop.sync(), [4, 1000, 1]);
    assert_eq!(shop.fingerprint(), shop.import("fresh", "--key id")["fingerprint"]);
    shop.sandbox.ok("data undo shop");
    assert_eq!(shop.sync(), [4, 1499, 1]);

    for options in ["--key id", ""] {
        shop.import("shop", options);
        shop.sandbox.ok("data delete shop --source c1 --since 100");
        shop.sandbox.ok("data forget shop c2 --in-advance");
        let left = shop.fingerprint();
        assert_eq!((shop.sync()[0], shop.fingerprint()), (0, left));
    }
    for file in fs::read_dir(shop.sandbox.path(".cross/data")).unwrap() {
        assert!(
            !String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).contains(&format!(":{}", shop.password))
        );
    }
    shop.sandbox.ok("data import same.csv --name shop --replace");
    assert_says(&shop.run(2, "data sync shop", None).stderr, "not imported from a database");
}

fn a_change_stores_nothing_and_a_query_changes_nothing(shop: Shop) {
    let before = shop.import("shop", "")["fingerprint"].take();
    shop.insert(1500..1510);
    shop.execute("ALTER TABLE orders RENAME COLUMN version TO revision");
    assert_says(&shop.run(1, "data sync shop", None).stderr, "\"version\" is gone");
    let import = format!("data import {} --name other", shop.url);
    for change in ["DELETE FROM orders RETURNING *", "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone"]
    {
        assert_says(&shop.run(2, &import, Some(change)).stderr, "--query fails");
    }
    assert_says(&shop.run(2, &import, None).stderr, "--query");
    assert_says(&shop.run(2, &format!("{import} --cursor serial"), Some("SELECT * FROM orders")).stderr, "no column");
    shop.run(2, &format!("predict {} --source c1", shop.url), None);
    shop.run(2, &format!("update {}", shop.url), None);
    shop.run(2, &format!("data sync shop {}", shop.url), None);
    assert_eq!(shop.fingerprint(), before);
    assert_eq!(shop.run(0, "data sync shop --json", Some("SELECT * FROM orders")).json()["events"], 1510);
    shop.execute("DROP TABLE orders");
    assert_says(&shop.run(1, "data sync shop", None).stderr, "orders");
}

#[test]
fn sqlite_is_synced() {
    syncs_give_what_an_import_would(Shop::in_sqlite());
    a_change_stores_nothing_and_a_query_changes_nothing(Shop::in_sqlite());
}

#[test]
fn other_database_files_are_named() {
    let shop = Shop::in_sqlite();
    assert_says(&shop.run(1, "data import shop.db --name shop", None).stderr, "--query");
    shop.sandbox.write("shop.duckdb", [&[7; 8][..], b"DUCK", &[0; 100]].concat());
    for query in [None, Some("SELECT 1")] {
        assert_says(&shop.run(1, "data import shop.duckdb --name shop", query).stderr, "DuckDB database");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_is_synced() {
    syncs_give_what_an_import_would(Shop::in_postgres("synced"));
    a_change_stores_nothing_and_a_query_changes_nothing(Shop::in_postgres("changed"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_types_are_read_as_a_file_would_spell_them() {
    let shop = Shop::in_postgres("typed");
    shop.execute("CREATE TYPE mood AS ENUM ('glad', 'sad'); ALTER DATABASE typed SET DateStyle = 'German'");
    let query = "SELECT 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid AS source, ARRAY['b,c', NULL, 'd\"'] AS destination, \
                 '2024-02-01 00:30:00.25+01'::timestamptz AS time, 'sad'::mood AS mood, 12345678901234567890.10 AS price, \
                 true AS paid, 1e-7::float8 AS share, 100::numeric(5, 0) AS whole";
    let options = "--type mood --feature price --feature paid --feature share --feature whole";
    let imported = shop.run(0, &format!("data import {} --name shop {options} --json", shop.url), Some(query)).json();
    let row = |to| {
        format!(
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,{to},2024-01-31T23:30:00.25Z,sad,12345678901234567890.1,true,1e-7,100\n"
        )
    };
    let rows = ["\"b,c\"", "\"d\"\"\""].map(row).concat();
    shop.sandbox.write("same.csv", format!("source,destination,time,mood,price,paid,share,whole\n{rows}"));
    assert_eq!(
        imported["fingerprint"],
        shop.sandbox.json(&format!("data import same.csv --name same {options}"))["fingerprint"]
    );
    assert_says(&expect(1, shop.sandbox.command("data sync shop").env_remove("PGPASSWORD")).stderr, "PGPASSWORD");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_is_only_read_and_a_lost_connection_stores_nothing() {
    let shop = Shop::in_postgres("lost");
    let before = shop.import("shop", "--skip-bad-rows")["fingerprint"].take();
    shop.insert(1500..5000);
    shop.execute("CREATE SEQUENCE numbers");
    let writing = "SELECT * FROM orders WHERE nextval('numbers') > 0";
    assert_says(&shop.run(1, "data sync shop", Some(writing)).stderr, "read-only");
    let broken =
        "SELECT * FROM orders WHERE CASE WHEN id = 4000 THEN pg_terminate_backend(pg_backend_pid()) ELSE true END";
    assert_says(&shop.run(1, "data sync shop", Some(broken)).stderr, "connection");
    assert_eq!(shop.fingerprint(), before);
    assert_eq!(shop.sync(), [3500, 1500, 0]);
}
