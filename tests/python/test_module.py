"""The module as a user calls it."""

import copy
import datetime
import json
import multiprocessing
import pickle
import re
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cross_ttag
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import COMMAND, MARKUP, ROOT, request
from openapi_spec_validator import validate

ANN, BOB = "gas1@example.org", "gas2@example.org"


def as_float32(rows):
    return [{key: np.float32(cell) if isinstance(cell, float) else cell for key, cell in row.items()} for row in rows]


def assert_same(*answers):
    first, *others = map(as_float32, answers)
    assert first
    assert all(other == first for other in others)


def test_python_the_command_and_http_give_the_same_answers(model, cross, http):
    Path("excluded.txt").write_text(ANN)
    assert_same(
        model.predict(ANN, top=5),
        cross("predict", "run", "--source", ANN, "--top", "5"),
        http("v1/predict", source=ANN, top=5),
    )
    assert_same(
        model.predict(np.array([ANN, BOB]), at=datetime.date(2024, 2, 1), new_only=True),
        cross("predict", "run", "--source", ANN, "--source", BOB, "--at", "2024-02-01", "--new-only"),
        http("v1/predict", source=[ANN, BOB], at="2024-02-01", new_only=True),
    )
    assert_same(model.predict(all=True, top=np.int64(2)), cross("predict", "run", "--all", "--top", "2"))
    found = cross("search", "run", "gas", "--top", "3", "--among", "sources")
    assert_same(
        model.search("gas", top=3, among="sources"), found, http("v1/search", words="gas", top=3, among="sources")
    )
    found = cross("similar", "run", ANN, "--at", "2024-02-01")
    assert_same(model.similar(ANN, at="2024-02-01"), found, http("v1/similar", id=ANN, at="2024-02-01"))
    assert_same(
        model.predict(text="Pipeline capacity", with_=BOB),
        cross("predict", "run", "--text", "Pipeline capacity", "--with", BOB),
        http("v1/predict", **{"text": "Pipeline capacity", "with": [BOB]}),
    )
    assert_same(model.surprises(top=3), cross("surprises", "run", "--top", "3"), http("v1/surprises", top=3))
    explained = cross("explain", "run", "--source", ANN, "--destination", BOB)
    assert model.explain(ANN, BOB) == explained == http("v1/explain", source=ANN, destination=BOB)
    assert_same(
        model.predict(destination=BOB, exclude=ANN),
        cross("predict", "run", "--destination", BOB, "--exclude", "excluded.txt"),
        http("v1/predict", destination=BOB, exclude=[ANN]),
    )
    brief = cross("brief", "run", ANN, "--since", "2024-03-01")
    assert model.brief(ANN, since="2024-03-01") == brief == http("v1/brief", id=ANN, since="2024-03-01")
    assert model.node(ANN) == cross("node", "run", ANN) == http("v1/node", id=ANN)
    cross("embed", "run", "--out", "vectors.npy")
    assert np.array_equal(model.vectors().to_numpy(), np.load("vectors.npy"))


def test_python_the_command_and_http_give_the_same_forecasts_and_typed_lists(mail, cross, serving):
    typed = mail.assign(kind=np.where(mail.index % 3, "new", "reply"))
    lists = cross_ttag.train(typed, name="replies", type="kind", config="quick", progress=False)
    forecasts = cross_ttag.train("replies", task="forecast", horizon="7d", progress=False)
    questions = [
        (lists, {"source": ANN, "type": "reply"}, ["--source", ANN, "--type", "reply"]),
        (lists, {"source": ANN, "destination": BOB}, ["--source", ANN, "--destination", BOB]),
        (forecasts, {"source": ANN}, ["--source", ANN]),
        (forecasts, {"all": True, "at_risk": True, "top": 5}, ["--all", "--at-risk", "--top", "5"]),
    ]
    for model, options, words in questions:
        with serving(model.run, "--no-token") as lines:
            served = request(next(lines), "v1/predict", options)
        assert_same(model.predict(**options), cross("predict", model.run, *words), served)


def test_a_pickle_names_the_run_and_opens_once_and_read_only(model):
    pickled = pickle.dumps(model)
    shared = pickle.loads(pickled)
    assert len(pickled) < 1000
    assert shared is pickle.loads(pickled)
    assert_same(shared.predict(ANN), model.predict(ANN))
    event = [{"from": ANN, "to": BOB, "date": "2024-04-01"}]
    with pytest.raises(cross_ttag.InvalidArgumentError, match="read-only"):
        shared.observe(event)
    changed = cross_ttag.open(model.run, progress=False)
    changed.observe(event)
    with pytest.raises(cross_ttag.InvalidArgumentError, match="store=True"):
        pickle.dumps(changed)


def test_an_update_syncs_with_the_database_and_answers_from_its_new_rows(mail):
    rows = mail.sort_values("date").rename(columns={"from": "sender"})
    with sqlite3.connect("mail.db") as database:
        rows.head(len(rows) - 100).to_sql("mail", database, index=False)
    cross_ttag.import_data("sqlite:mail.db", "synced", query="SELECT * FROM mail", progress=False)
    model = cross_ttag.train("synced", model="counts", progress=False)
    before = model.info["events"]
    assert cross_ttag.sync("synced", progress=False)["events"] == before
    with sqlite3.connect("mail.db") as database:
        rows.tail(100).to_sql("mail", database, index=False, if_exists="append")
    assert not model.update()["dropped"]
    assert before < model.info["events"] == cross_ttag.import_data(mail, "whole", progress=False)["events"]


def test_a_backtest_and_a_refit_are_the_commands(cross):
    model = cross_ttag.train("examples/mail.csv", model="counts")
    assert model.backtest("7d", top=3) == cross("backtest", model.run, "--every", "7d", "--top", "3")
    refitted = model.refit()
    assert_same(refitted.predict(ANN), cross("predict", cross("refit", model.run)["run"], "--source", ANN))
    assert "counts" in refitted._repr_html_()


def test_pairs_score_as_a_ranking_does(model):
    ranked = model.predict(ANN, at="2024-03-01", candidates=pd.Series([BOB, "gas3@example.org"])).to_polars()
    assert model.predict_pairs(ranked["source", "destination", "time"]).to_polars()["score"].equals(ranked["score"])


def test_unknown_candidates_are_left_out_with_a_note(model, capsys):
    ranked = cross_ttag.open(model.run).predict(ANN, candidates=[BOB, "unsold"])
    assert ranked["destination"].to_pylist() == [BOB]
    assert 'left out: 1 ("unsold")' in capsys.readouterr().err
    with pytest.raises(cross_ttag.NotFoundError, match="none of the candidates"):
        model.predict(ANN, candidates=["unsold"])


def test_every_kind_of_table_is_read_as_the_file_is(cross):
    expected = cross("data", "stats", "examples/mail.csv")["fingerprint"]
    frame = pd.read_csv("examples/mail.csv")
    typed = frame.assign(date=pd.to_datetime(frame["date"]), to=frame["to"].astype("category"))
    tables = [
        frame,
        typed.set_index("date"),
        typed.set_index("date").rename_axis(None),
        typed.set_index(["date", "from"]).rename_axis([None, "from"]),
        typed.set_index(typed["date"].to_numpy()),
        typed.sample(frac=1, random_state=0),
        pl.read_csv("examples/mail.csv", try_parse_dates=True),
        pa.Table.from_pandas(frame).to_reader(100),
        frame.to_dict("records"),
        frame.to_dict("list"),
        pl.read_csv("examples/mail.csv").with_columns(unused=None, large=pl.lit(1, pl.Int128)),
        Path("examples/mail.csv"),
    ]
    for table in tables:
        assert cross_ttag.import_data(table, "again", progress=False)["fingerprint"] == expected


def test_times_of_mixed_types_keep_their_values():
    def read(times):
        events = {"source": ["a", "b", "c"], "destination": ["x", "y", "z"], "time": times}
        return cross_ttag.import_data(events, "times", replace=True, progress=False)["fingerprint"]

    mixed = [datetime.date(2024, 1, 1), datetime.datetime.fromisoformat("2024-01-01 09:00"), pd.Timestamp("2024-01-02")]
    assert read(mixed) == read(["2024-01-01 00:00", "2024-01-01 09:00", "2024-01-02 00:00"])
    months = pd.period_range("2024-01", periods=3, freq="M")
    assert read(months) == read(months.to_series()) == read(["2024-01-01", "2024-02-01", "2024-03-01"])
    with pytest.raises(cross_ttag.InvalidDataError, match="row 3"):
        read([mixed[1], mixed[1], 17])


def test_a_refused_call_replaces_no_dataset(model, mail):
    stored = cross_ttag.import_data(mail, "kept")["fingerprint"]
    calls = [
        (cross_ttag.train, {"modle": "counts"}),
        (cross_ttag.train, {"model": "cuonts"}),
        (cross_ttag.train, {"out": model.run}),
        (cross_ttag.Benchmark, {"set": {"train.epoch": 1}}),
        (cross_ttag.summarize, {"dry_run": True}),
        (cross_ttag.summarize, {"budget": "much"}),
    ]
    for call, options in calls:
        with pytest.raises(cross_ttag.CrossError):
            call(mail.head(300), name="kept", replace=True, **options)
        assert cross_ttag.stats("kept")["fingerprint"] == stored
    replaced = cross_ttag.train(mail.head(300), name="kept", replace=True, model="counts")
    assert replaced.info["events"] == mail["to"].head(300).str.count("@").sum()


def test_a_call_that_fails_on_its_data_or_its_llm_replaces_no_dataset(mail, cross):
    stored = cross_ttag.import_data(mail, "lasting")["fingerprint"]

    class Llm(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Llm) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        llm = {"llm": "openai", "base_url": f"http://127.0.0.1:{server.server_port}/v1", "llm_model": "mock"}
        for call in [cross_ttag.train, cross_ttag.summarize, cross_ttag.Benchmark]:
            with pytest.raises(cross_ttag.CrossError, match="401"):
                call(mail.head(300), name="lasting", replace=True, **llm)
        server.shutdown()
    with pytest.raises(cross_ttag.CrossError):
        cross_ttag.train(mail.head(1), name="lasting", replace=True, model="counts")
    assert cross_ttag.stats("lasting")["fingerprint"] == stored

    for name in ["LASTING", "fresh"]:
        model = cross_ttag.train(mail.head(300), name=name, replace=True, model="counts")
        assert cross_ttag.stats(name)["fingerprint"] == model.results["data_fingerprint"] != stored
        assert_same(model.predict(ANN), cross("predict", model.run, "--source", ANN))


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_a_copy_has_a_history_of_its_own(model, copied):
    more = pd.read_csv("examples/more-mail.csv")
    before, other = model.predict(ANN).to_pylist(), copied(model)
    assert_same(before, other.predict(ANN))
    assert other.observe(more)["events_added"] > 0
    assert_same(before, model.predict(ANN))
    assert other.predict(ANN).to_pylist() != before
    assert_same(other.predict(ANN), copied(other).predict(ANN))
    with pytest.raises(cross_ttag.InvalidArgumentError, match="store=True"):
        copied(other).evaluate()


def test_an_index_of_dates_is_the_time_without_a_name():
    events = pd.DataFrame({"source": ["a", "b", "c"], "destination": ["x", "y", "z"]})
    days = pd.date_range("2024-01-01", periods=3)

    def read(frame):
        return cross_ttag.import_data(frame, "days", replace=True, progress=False)["fingerprint"]

    for index in [days, days.tz_localize("UTC").tz_convert("Asia/Tokyo"), days.to_period(), days.date]:
        assert read(events.set_axis(index)) == read(events.assign(time=days)) != read(events)


def test_a_table_of_one_column_is_a_list_of_ids(model):
    ids = [BOB, "gas3@example.org"]
    column = {"item_id": ids}
    tables = [pd.DataFrame(column), pl.DataFrame(column), pa.table(column), cross_ttag.Table(column), column]
    for table in [*tables, np.array([ids]).T, dict.fromkeys(ids, 1)]:
        assert_same(model.predict(ANN, candidates=table), model.predict(ANN, candidates=ids))
        assert_same(model.predict(table), model.predict(ids))
    with pytest.raises(cross_ttag.InvalidArgumentError, match="^candidates is a table.*'price'"):
        model.predict(ANN, candidates=pd.DataFrame(column).assign(price=1))


def test_no_rows_change_nothing(model, mail):
    before = model.info
    for nothing in [[], {}, pd.DataFrame(), pl.DataFrame(), mail.head(0)]:
        assert model.observe(nothing)["events_added"] == cross_ttag.append("people", nothing)["events_added"] == 0
        with pytest.raises(cross_ttag.InvalidDataError, match="no events"):
            cross_ttag.import_data(nothing, "nothing")
    assert len(model.predict_pairs([])) == 0
    assert model.info == before


def test_a_wrong_value_is_named_by_its_row_or_its_keyword(model):
    half = "cut \ud83d"
    row = {"from": ANN, "to": [BOB], "date": "2025-01-01", "subject": "whole"}
    for column, cell in [("subject", half), ("to", [BOB, half])]:
        rows = [row, row | {column: cell}]
        for table in [rows, pd.DataFrame(rows, dtype=object)]:
            with pytest.raises(cross_ttag.InvalidDataError, match=f"row 2: the column '{column}' holds the lone"):
                model.observe(table)
    wrong = {"text": half, "candidates": [half], "top": -1, "new_only": "yes", "at": float("inf")}
    for keyword, value in [*wrong.items(), ("top", 2.5), ("top", "3"), ("top", True)]:
        with pytest.raises(cross_ttag.InvalidArgumentError, match=f"^{keyword}"):
            model.predict(ANN, **{keyword: value})
    with pytest.raises(cross_ttag.InvalidArgumentError, match="^text holds"):
        model.observe([row], text=half)


def test_an_unnamed_table_keeps_the_columns_that_it_was_read_by(mail):
    renamed = mail.rename(columns={"from": "a", "to": "b"})
    run = cross_ttag.train(renamed.head(200), source="a", destination="b", model="counts").run
    cross_ttag.train(mail.head(200), model="counts")
    assert cross_ttag.open(run).observe(renamed[200:205])["events_added"] == mail["to"][200:205].str.count("@").sum()


def test_a_missing_text_is_no_draft_and_a_missing_time_is_refused(model):
    for missing in [pd.NA, float("nan"), np.float32("nan")]:
        assert_same(model.predict(ANN, text=missing, top=np.int16(3)), model.predict(ANN, top=3))
        with pytest.raises(cross_ttag.InvalidArgumentError, match="^at has a missing value"):
            model.predict(ANN, at=missing)
    with pytest.raises(cross_ttag.InvalidArgumentError, match="^candidates has a missing value"):
        model.predict(ANN, candidates=pd.Series([BOB, None]))


def test_columns_can_be_named_and_nodes_given_as_a_table():
    events = pd.DataFrame({"a": [1, "x", 3] * 40, "b": [7, 8, 9, 10] * 30, "c": range(120)})
    nodes = pl.DataFrame({"id": [7, 11], "title": ["Seven", "Eleven"]})
    columns = {"source": "a", "destination": "b", "time": "c"}
    model = cross_ttag.train(events, **columns, destination_nodes=nodes, model="counts")
    texts = {row["destination"]: row["destination_text"] for row in model.predict(1)}
    assert texts == {"7": "Seven", "8": "", "9": "", "10": "", "11": "Eleven"}


def test_types_and_features_are_keywords_that_appends_remember():
    rows = {"user": ["a", "b"], "item": ["x", "x"], "time": [1, 2], "action": ["buy", None], "price": [2.5, None]}
    items = pd.DataFrame({"item": ["x"], "aisle": [7]})
    keywords = {"type": "action", "feature": ["price"], "node_feature": "aisle", "as_category": "aisle"}
    imported = cross_ttag.import_data(pd.DataFrame(rows), "typed", nodes=items, **keywords)
    assert imported["features"] == [{"name": "price", "kind": "number"}]
    assert imported["node_features"] == [{"name": "aisle", "kind": "category"}]
    assert cross_ttag.append("typed", pl.DataFrame(rows | {"action": ["buy", "view"]}))["events_added"] == 1
    assert cross_ttag.stats("typed")["types"] == {"buy": 1, "view": 1}


def test_observed_rows_count_as_appended_ones_do(cross):
    frame, more = pd.read_csv("examples/mail.csv"), pd.read_csv("examples/more-mail.csv")
    model = cross_ttag.train(frame, model="counts")
    name = model.info["dataset"]
    before = model.predict(ANN).to_pylist()
    added = model.observe(more)["events_added"]
    assert added > 0
    assert model.observe(more)["events_added"] == 0
    assert_same(before, cross("predict", model.run, "--source", ANN))
    with pytest.raises(cross_ttag.InvalidArgumentError, match="store=True"):
        model.evaluate()

    assert cross_ttag.open(model.run).observe(more, store=True)["events_added"] == added
    assert cross_ttag.append(name, more)["events_present"] == added
    assert_same(model.predict(ANN), cross("predict", model.run, "--source", ANN))
    assert model.evaluate()["test"]["queries"] > model.results["test"]["queries"]
    assert model.observe(more, keep_repeats=True, store=True)["events_added"] == added
    # Training on the first rows again must not cost the appended ones.
    assert cross_ttag.train(frame, model="counts").info["dataset"] == f"{name}-2"
    assert cross_ttag.stats(name)["events"] == model.info["events"]


def test_a_run_of_the_command_opens_here_from_any_folder(cross, monkeypatch, tmp_path):
    trained = cross("train", "--dataset", "examples/mail.csv", "--model", "counts", "--threads", "1")
    model = cross_ttag.open(trained["run"])
    monkeypatch.chdir(tmp_path)
    assert model.results["test"] == model.evaluate()["test"] == trained["test"]
    assert not list(tmp_path.iterdir())


def test_train_takes_the_summaries_that_summarize_made(mail):
    report = cross_ttag.summarize(mail, llm="extractive", budget=20, progress=False)
    made = cross_ttag.Benchmark(mail, progress=False).summaries()
    assert 0 < len(made) == report["summaries"]
    assert len(made) < cross_ttag.summarize(mail, llm="extractive", budget="all", progress=False)["summaries"]


def test_a_stored_table_can_be_erased(mail, tmp_path):
    nodes = cross_ttag.import_data(mail, "mail", home=tmp_path)["nodes"]
    cross_ttag.forget("mail", ANN, home=tmp_path)
    assert cross_ttag.stats("mail", home=tmp_path)["nodes"] < nodes
    cross_ttag.remove_data("mail", home=tmp_path)
    with pytest.raises(cross_ttag.NotFoundError):
        cross_ttag.stats("mail", home=tmp_path)


def test_a_forgotten_id_stays_out_until_it_is_allowed(mail, tmp_path):
    cross_ttag.import_data(mail, "mail", home=tmp_path)
    model = cross_ttag.train("mail", model="counts", home=tmp_path, out=tmp_path / "run", progress=False)
    events = cross_ttag.forget("mail", ANN, home=tmp_path)["events"]
    with pytest.raises(cross_ttag.CrossError, match="open it again"):
        model.predict(BOB)
    observed = cross_ttag.open(tmp_path / "run", home=tmp_path, progress=False).observe(mail)
    assert (observed["events_added"], observed["events_forgotten"]) == (0, events)
    cross_ttag.allow("mail", ANN, home=tmp_path)
    assert cross_ttag.append("mail", mail, home=tmp_path)["events_added"] == events


def test_exceptions_are_by_kind(model, mail):
    with pytest.raises(cross_ttag.NotFoundError, match="^there is no node.*the nearest is"):
        model.predict("gas1@example.com")
    with pytest.raises(cross_ttag.InvalidArgumentError, match="at least 1"):
        model.predict(ANN, top=0)
    with pytest.raises(cross_ttag.InvalidArgumentError, match="source=COLUMN"):
        cross_ttag.train({"a": [1], "b": [2], "c": [3]})
    with pytest.raises(cross_ttag.InvalidArgumentError, match="did you mean `model`"):
        cross_ttag.train(mail, modle="tgn")
    with pytest.raises(cross_ttag.InvalidDataError, match="row 2"):
        model.observe(mail.head(2).assign(date=["2025-01-01", "never"]))
    with pytest.raises(cross_ttag.InvalidDataError, match="no events"):
        cross_ttag.train(mail.head(0))
    with pytest.raises(TypeError, match="collect"):
        cross_ttag.train(pl.LazyFrame({"a": [1]}))
    with pytest.raises(TypeError, match="is a dict"):
        cross_ttag.train(mail.to_dict())
    with pytest.raises(cross_ttag.InvalidArgumentError, match="^`skip_bad_rows` does not apply"):
        model.predict_pairs(mail.tail(2), skip_bad_rows=True)


def test_a_forked_process_gets_an_error_and_does_not_hang(model):
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(cross_ttag.CrossError, match="spawn"):
        pool.apply_async(cross_ttag.stats, ["people"]).get(timeout=60)


def test_threads_share_a_model(model):
    expected = model.predict(ANN).to_pylist()
    with ThreadPoolExecutor(4) as pool:
        assert all(found == expected for found in pool.map(lambda _: model.predict(ANN).to_pylist(), range(20)))


def test_the_gil_is_released():
    """The language model is a thread of this interpreter, so it could not answer otherwise."""

    class Llm(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "Busy with gas."}}]}')

    with HTTPServer(("127.0.0.1", 0), Llm) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        options = {"llm": "openai", "base_url": f"http://127.0.0.1:{server.server_port}/v1", "llm_model": "mock"}
        report = cross_ttag.summarize("demo", **options, budget=8, home="other", set={"llm.api_key_env": '""'})
        server.shutdown()
    assert report["generated"] == report["planned"] > 0


def test_a_runs_embedding_server_is_called_once_it_is_named_again(mail):
    class Encoder(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": [{"embedding": [9, len(text)]} for text in texts]}).encode())

    new = mail.tail(1).assign(date="2024-03-21", subject="Never seen before")
    with HTTPServer(("127.0.0.1", 0), Encoder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        model = cross_ttag.train(mail.head(200), set={"train.epochs": 1, "encoder.base_url": url})
        with pytest.raises(cross_ttag.InvalidArgumentError, match="base_url"):
            model.observe(new)
        assert cross_ttag.open(model.run, base_url=url).observe(new)["events_added"] == 1
        server.shutdown()


def test_a_frame_or_a_name_stands_for_a_run(mail):
    source = ANN
    model = cross_ttag.open(mail)
    listed = model.predict(source).to_pandas()
    assert listed["probability"].is_monotonic_decreasing and listed["probability"][0] > 0.1
    cross_ttag.import_data(mail, "named")
    assert cross_ttag.open("named").predict(source).to_pandas().equals(listed)
    assert model.explain(source, listed["destination"][0])["rank"] == 1
    with pytest.raises(cross_ttag.InvalidArgumentError, match="no test results"):
        _ = model.results


def test_messages_name_keywords_and_no_flags(mail):
    wrong = {
        "did you mean `seed`": {"sead": 1},
        "`model`": {"backbone": "tgn", "model": "tgn"},
        "`kinds`": {"kinds": 3},
    }
    for phrase, options in wrong.items():
        with pytest.raises(cross_ttag.InvalidArgumentError, match=phrase) as raised:
            cross_ttag.train(mail, **options)
        assert "--" not in str(raised.value)


def test_ctrl_c_stops_training_and_the_same_call_resumes_it():
    script = """
import cross_ttag
for _ in range(2):
    try:
        cross_ttag.train("examples/mail.csv", out="stopped", set={"train.epochs": 10_000, "train.patience": 10_000})
    except KeyboardInterrupt:
        print("stopped")
"""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            for start in ["Epoch 1", "Resuming after"]:
                assert any(line.startswith(start) for line in process.stderr)
                process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
        assert process.stdout.read() == "stopped\nstopped\n"


def test_tables_show_text_as_text(model):
    table = model.predict(ANN, candidates=["<b>x</b>"])
    assert "&lt;b&gt;x&lt;/b&gt;" in table._repr_html_()
    assert "\x1b" not in repr(cross_ttag.Table({"text": [f"\x1b[2J{MARKUP}"]}))
    assert "edgebank" in model._repr_html_()
    assert pl.DataFrame(table).height == pa.table(table).num_rows == table.num_rows == len(table) == 1


@pytest.mark.parametrize("protocol", ["default", "dyglib", "tgb"])
def test_a_benchmark_gives_a_model_the_figures_of_its_run(protocol):
    model = cross_ttag.train("examples/mail.csv", model="tgat", protocol=protocol, set={"train.epochs": 1})
    benchmark = cross_ttag.Benchmark("examples/mail.csv", protocol=protocol)
    ids = benchmark.nodes().to_numpy("id")
    queries = benchmark.queries().to_pandas()
    assert queries.groupby("query")["destination"].is_monotonic_increasing.all()
    start = pd.to_datetime(pd.read_csv("examples/mail.csv")["date"]).min()
    pairs = {end: ids[queries[end]] for end in ["source", "destination"]}
    scores = model.predict_pairs(pairs | {"time": start + pd.to_timedelta(queries["time"], "s")}).to_numpy("score")

    figures = benchmark.evaluate(scores)
    sampled = {key: figure for key, figure in model.results["test"].items() if key != "all_destinations"}
    assert {key: figures[key] for key in sampled} == sampled
    # These differ from one another by less than a 32-bit float can hold.
    assert benchmark.evaluate(1e9 + scores.astype(np.float64))["mrr"] == pytest.approx(figures["mrr"], abs=1e-3)
    assert figures["protocol_fingerprint"] == model.results["protocol_fingerprint"]
    with pytest.raises(cross_ttag.InvalidArgumentError, match="rows"):
        benchmark.evaluate(scores[1:])


def test_a_benchmarks_history_keeps_the_future_out():
    benchmark = cross_ttag.Benchmark("examples/mail.csv")
    events, summaries = benchmark.events().to_pandas(), benchmark.summaries()
    for query in benchmark.queries("validation").to_pandas().drop_duplicates("query").itertuples():
        assert query.history == (events["time"] < query.time).sum()
        assert np.array_equal(summaries.to_numpy("history") <= query.history, summaries.to_numpy("time") < query.time)
    assert np.allclose(np.linalg.norm(summaries.to_numpy(), axis=1), 1, atol=1e-3)
    texts = benchmark.texts().to_numpy("text")
    assert set(texts[events["text"]]) == set(pd.read_csv("examples/mail.csv")["subject"])


def test_the_openapi_description_is_valid_and_names_what_is_answered(http):
    description = http("openapi.json")
    validate(description)
    examples = {
        "since": "2024-03-01",
        "source": ANN,
        "destination": BOB,
        "id": ANN,
        "words": "gas",
        "text": "gas",
        "top": 1,
    }
    for path, methods in description["paths"].items():
        if path in ["/metrics", "/v1/quality", "/v1/events", "/v1/reload"]:
            continue
        (operation,) = methods.values()
        body = operation.get("requestBody", {"content": {"application/json": {"schema": {"properties": {}}}}})
        keys = body["content"]["application/json"]["schema"]["properties"]
        # With both ends, `predict` would tell their type, and this mail has none.
        keys = keys.keys() - ({"destination"} if path == "/v1/predict" else set())
        answer = http(path[1:], **{key: examples[key] for key in keys if key in examples})
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        schema = schema.get("anyOf", [schema])[0]
        assert set(answer[0] if "items" in schema else answer) <= set(schema.get("items", schema)["properties"]), path


def test_the_command_exits_as_the_binary_does():
    assert subprocess.run([COMMAND, "predict"], capture_output=True).returncode == 2
    assert subprocess.check_output([COMMAND, "--version"], text=True) == f"cross {cross_ttag.__version__}\n"


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_snippets_run(page):
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert snippets
    exec("\n".join(snippets), {})


def test_the_servers_manual_runs(serving, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    manual = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/server.md").read_text(), re.DOTALL))
    before, after = manual.split("cross serve mail-run\n")
    subprocess.run(["sh", "-ec", before], check=True)
    with serving("mail-run") as lines:
        script = after.replace("http://127.0.0.1:8700", f"--fail {next(lines)}")
        monkeypatch.setenv("TOKEN", next(lines).split("#token=")[1])
        printed = subprocess.check_output(["sh", "-ec", script], text=True)
    assert re.search(r'"rank": 1.*"events_added":1.*"run":"mail-run-2"', printed, re.DOTALL)


def test_a_shops_questions_are_the_commands(cross):
    cross_ttag.import_data(
        pd.read_csv("examples/shop.csv"),
        "generated-shop",
        type="action",
        destination_nodes="examples/shop-items.csv",
        node_text="title",
        node_feature=["category", "price"],
    )
    model = cross_ttag.train("generated-shop", config="quick", out="shop-run")
    for keywords, flags in [
        ({"source": "c7", "type": "purchase", "where": "price<5"}, "--source c7 --type purchase --where price<5"),
        ({"destination": "i15"}, "--destination i15"),
        ({"source": "c7", "destination": "i15"}, "--source c7 --destination i15"),
        ({"source": "guest", "allow_unknown": True}, "--source guest --allow-unknown"),
    ]:
        rows, printed = model.predict(**keywords).to_pylist(), cross("predict", "shop-run", *flags.split())
        assert [row["probability"] for row in rows] == pytest.approx([row["probability"] for row in printed])
    assert "i25" not in model.predict(with_=["i15", "i20"], exclude=["i25"]).to_numpy("destination")
    assert model.explain("c56", "i15", for_="destinations")["rank"] is not None
    assert "words" in model.backtest("14d", for_="destinations", type="purchase")["methods"]


def test_forecasts_are_the_commands(cross):
    asked = {"task": "forecast", "horizon": "14d", "sum": "quantity"}
    sales = pd.read_csv("examples/shop.csv")
    model = cross_ttag.train(sales, name="sales", type="action", feature="quantity", event_type="purchase", **asked)
    rows = model.predict(all=True).to_pylist()
    printed = cross("predict", model.run, "--all")
    for key in ["id", "probability", "count_high", "sum"]:
        assert [row[key] for row in rows] == pytest.approx([row[key] for row in printed])
    assert cross_ttag.train("sales", type="purchase", **asked).predict(all=True).to_pylist() == rows
    assert model.explain(rows[0]["id"])["probability"] == pytest.approx(rows[0]["probability"])
    assert "recency" in model.backtest("7d")["methods"]
    assert "recency" in model._repr_html_()
    assert len(model.refit().predict(all=True)) == len(rows)
