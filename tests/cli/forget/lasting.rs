//! An erasure reaches a node that has left the dataset, and nothing brings the node back.

use std::{fs, io::Write};

use cross::{Engine, data::Import, engine::SharedEngine, text::Silent};
use serde_json::json;

use super::{QUICK, ZED, assert_gone, files, holding, imported, mail, paid, parrot};
use crate::{sandbox::assert_says, served::Served};

const LATER: &str = "from,to,time,subject\nZed@example.org,p1@example.org,200,zebra again\n\
                     p1@example.org,zed@example.org,201,zebra reply\np1@example.org,p2@example.org,202,budget\n";

#[test]
fn a_node_that_was_dropped_from_the_export_is_still_erased() {
    let (sandbox, server) = (imported(), parrot());
    sandbox.ok(&format!("train {QUICK} {}", paid(&server)));
    sandbox.ok("data import without.csv --name mail --replace");
    let erased = sandbox.json(&format!("data forget mail {ZED} --runs"));
    assert!(erased["events"] == 0 && erased["summaries"].as_u64() > Some(0) && erased["vectors"].as_u64() > Some(0));
    assert_gone(&sandbox, [ZED, "zebra"]);
    let repeated = sandbox.json(&format!("data forget mail {ZED} --runs"));
    assert!(repeated["summaries"] == 0 && repeated["vectors"] == 0 && repeated["runs"] == json!([]), "{repeated}");
}

#[test]
fn a_node_that_left_without_a_trace_can_be_forgotten_and_no_undo_brings_it_back() {
    let sandbox = imported();
    let row = |id: &str| format!("from,to,time,subject\n{id},p1@example.org,100,hello\n");
    for (id, leave) in [("ann", "data undo mail"), ("bo", "data delete mail --source bo"), ("cy", "data stats mail")] {
        sandbox.write("new.csv", row(id));
        sandbox.ok("data append mail new.csv");
        sandbox.ok(leave);
        sandbox.ok(&format!("data forget mail {id}"));
        assert_eq!(sandbox.json("data append mail new.csv")["events_added"], 0);
        sandbox.fails(2, "data undo mail");
    }
    sandbox.ok("data import without.csv --name mail --replace");
    sandbox.ok(&format!("data forget mail {ZED}"));
}

#[test]
fn what_a_killed_append_left_is_erased() {
    let sandbox = imported();
    // The second id is the end of one that the dataset has.
    for id in ["new@example.org", "ed@example.org"] {
        let mut file = fs::File::options().append(true).open(sandbox.path(".cross/data/mail.graph")).unwrap();
        write!(file, "{id}p1@example.org half a secret").unwrap();
        sandbox.ok(&format!("data forget mail {id}"));
        assert_gone(&sandbox, ["new@example.org", "secret"]);
    }
}

#[test]
fn a_mistyped_id_changes_nothing_unless_it_is_forgotten_in_advance() {
    let sandbox = imported();
    let held = || Vec::from_iter(files(&sandbox.path(".cross")).into_iter().filter(|file| !file.1.is_empty()));
    let before = held();
    assert_says(&sandbox.fails(2, "data forget mail zed@example.or"), "the nearest is \"zed@example.org\"");
    assert!(held() == before);
    sandbox.ok("data forget mail new@example.org --in-advance");
    sandbox.write("new.csv", "from,to,time,subject\nnew@example.org,p1@example.org,200,hello\n");
    assert_eq!(sandbox.json("data append mail new.csv")["events_added"], 0);
}

#[test]
fn a_forgotten_id_stays_out_of_appends_and_imports_until_it_is_allowed() {
    let sandbox = imported();
    sandbox.write("later.csv", LATER);
    sandbox.ok(&format!("data forget mail {ZED}"));
    let appended = sandbox.json("data append mail later.csv");
    assert_eq!([&appended["events_added"], &appended["events_forgotten"]], [1, 2]);
    let own = mail(|_, row| row.contains(ZED)).lines().count() - 1;
    assert_says(&sandbox.ok("data import mail.csv --name MAIL --replace").stderr, &format!("their events: {own} "));
    sandbox.ok("data remove mail");
    sandbox.ok("data import mail.csv --name mail");
    assert_eq!(sandbox.json("data stats mail")["fingerprint"], sandbox.json("data stats without.csv")["fingerprint"]);
    assert_gone(&sandbox, [ZED, "zebra", &cross::text::mark(ZED).to_string()]);

    assert_says(&sandbox.fails(2, "data allow mail p1@example.org"), "not among the forgotten");
    sandbox.ok("data allow mail Zed@example.org");
    assert_eq!(sandbox.json("data append mail later.csv")["events_added"], 3);
}

#[test]
fn the_same_rows_without_a_name_do_not_bring_a_node_back() {
    let sandbox = imported();
    let (library, rows) = (cross::workspace(sandbox.path(".cross")).library(), Import::file(sandbox.path("mail.csv")));
    let name = library.import_unnamed(&rows).unwrap().name;
    sandbox.ok(&format!("data forget {name} {ZED}"));
    let again = library.import_unnamed(&rows).unwrap();
    assert!(again.name == name && again.graph.nodes().find(ZED).is_none());
}

#[test]
fn a_running_server_lets_go_of_a_forgotten_node() {
    let sandbox = imported();
    sandbox.ok(&format!("train --dataset mail --out run {QUICK}"));
    let served = Served::start(&sandbox, "run");
    let ranked = || served.ask("predict", json!({"source": "p1@example.org", "top": 50})).to_string();
    assert!(ranked().contains(ZED));
    sandbox.ok(&format!("data forget mail {ZED}"));
    let event =
        |to: &str, time: usize| json!({"source": "p1@example.org", "destination": to, "time": time, "text": to});
    let observed = served.ask("events", json!([event("p2@example.org", 200), event(ZED, 201)]));
    assert_eq!([&observed["events_added"], &observed["events_forgotten"]], [1, 1]);
    assert!(!ranked().contains(ZED));
    assert_gone(&sandbox, [ZED, "zebra"]);
}

#[test]
fn an_open_engine_stores_nothing_after_an_erasure_and_a_job_holds_it_off() {
    let sandbox = imported();
    sandbox.ok(&format!("train --dataset mail --out run {QUICK}"));
    let workspace = cross::workspace(sandbox.path(".cross"));
    let mut engine = Engine::open(&workspace, &sandbox.path("run"), None, &Silent).unwrap();
    let stale = engine.dataset().clone();
    let shared = SharedEngine::new(Engine::open(&workspace, &sandbox.path("run"), None, &Silent).unwrap());
    let job = workspace.for_dataset(&stale).unwrap();
    assert_says(&sandbox.fails(1, &format!("data forget mail {ZED}")), "another job is working on mail");
    drop(job);
    sandbox.ok(&format!("data forget mail {ZED}"));

    let later = sandbox.table("later.csv", LATER);
    assert_says(&engine.observe(&later).unwrap_err().to_string(), "open it again");
    assert!(workspace.for_dataset(&stale).is_err() && shared.ask(|_| Ok(())).is_err());
    let mut engine = Engine::open(&workspace, &sandbox.path("run"), None, &Silent).unwrap();
    assert_eq!(engine.observe(&later).unwrap().added.events_added, 1);
    assert_gone(&sandbox, [ZED, "zebra"]);
}

#[test]
fn neither_an_old_run_nor_an_export_gives_back_erased_replies() {
    let (sandbox, server) = (imported(), parrot());
    sandbox.ok(&format!("train --out run {QUICK} {}", paid(&server)));
    sandbox.ok("summaries export --dataset mail --out summaries.jsonl");
    assert!(!holding(&sandbox, "zebra").is_empty());
    sandbox.ok("data remove mail");
    sandbox.ok("data import without.csv --name mail");
    sandbox.ok(&format!("summarize {}", paid(&server)));
    sandbox.ok("predict run --source p1@example.org");
    sandbox.ok("summaries import summaries.jsonl --dataset mail");
    assert_gone(&sandbox, [ZED, "zebra"]);
}

#[test]
fn a_short_id_is_known_only_if_it_was_a_node_and_is_allowed_back_one_kind_at_a_time() {
    let sandbox = crate::sandbox::Sandbox::new();
    sandbox.write("a.csv", "row,from,to,time\n500,1,2,1\n501,2,3,2\n502,77,1,3\n");
    sandbox.write("b.csv", "row,from,to,time\n502,3,1,3\n");
    sandbox.ok("data import a.csv --name d --key row");
    sandbox.ok("data append d b.csv");
    for id in ["500", "0", "a"] {
        assert_says(&sandbox.fails(2, &format!("data forget d {id}")), "there is no node");
    }
    sandbox.ok("data undo d --dry-run");
    sandbox.ok("data forget d 77");

    sandbox.write("shop.csv", "user,item,time\n1,5,1\n5,1,2\n2,2,3\n");
    sandbox.ok("data import shop.csv --name shop");
    ["user:5", "item:5"].iter().for_each(|id| _ = sandbox.ok(&format!("data forget shop {id}")));
    assert_says(&sandbox.fails(2, "data allow shop 5"), "write \"user:5\" or \"item:5\"");
    sandbox.ok("data allow shop user:5");
    assert_eq!(sandbox.json("data append shop shop.csv")["events_forgotten"], 1);
    sandbox.ok("data allow shop 5");
}

#[test]
fn a_running_server_says_that_its_dataset_was_removed() {
    let sandbox = imported();
    sandbox.ok("train --dataset mail --out run --model counts");
    let served = Served::start(&sandbox, "run");
    sandbox.ok("data remove mail");
    served.refuses(404, "predict", json!({"source": "p1@example.org"}), "mail has been removed");
    served.refuses(404, "events", json!([{"source": "a", "destination": "b", "time": 200}]), "mail has been removed");
    sandbox.ok("data import mail.csv --name mail");
    served.ask("predict", json!({"source": "p1@example.org"}));
}
