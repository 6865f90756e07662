"""The page, in headless Chromium. Set CROSS_CHROMIUM to the browser's path unless `chromium` is on PATH."""

import csv
import os
import re
import shutil

import cross_ttag
import pytest
from conftest import MARKUP
from playwright.sync_api import expect, sync_playwright

ANN = "gas1@example.org"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CROSS_CHROMIUM") or shutil.which("chromium")
    if not path:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser, link):
    """A page that has opened the link, and must raise no error, open no dialog and ask no other machine."""
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        faults = []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        page.goto(link)
        expect(page.get_by_role("heading", level=1)).to_have_text("people")
        page.goto("about:blank")
        yield page
        assert not faults


def part(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def test_a_search_leads_to_a_node_by_keyboard(page, url):
    page.goto(url)
    expect(part(page, "busiest").get_by_role("link")).to_have_count(12)
    page.keyboard.press("/")
    page.keyboard.type(ANN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Search: {ANN}")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(ANN)
    page.go_back()
    expect(page.get_by_label("Search for")).to_have_value(ANN)


def test_the_slider_moves_the_summaries_and_the_links(page, url, model):
    page.goto(f"{url}/#/node?id={ANN}")
    chain, links = part(page, "Summaries").locator("li"), part(page, "Likely next").get_by_role("link")
    expect(chain).to_have_count(len(model.node(ANN)["summaries"]))
    expect(links).to_have_text(model.predict(ANN, top=8)["destination"].to_pylist())

    page.get_by_role("slider").focus()
    for key in ["Home", "PageUp"]:
        page.keyboard.press(key)
    at = model.node(ANN)["activity"][int(page.get_by_role("slider").input_value())]["start"]
    expect(page).to_have_url(re.compile(re.escape(at.replace(":", "%3A"))))
    earlier = model.node(ANN, at=at)["summaries"]
    assert len(earlier) < len(model.node(ANN)["summaries"])
    for _ in range(2):
        expect(chain).to_have_count(len(earlier))
        expect(page.locator("main")).to_contain_text(
            f"{model.node(ANN, at=at)['events']} events, {len(earlier)} summar"
        )
        expect(links).to_have_text(model.predict(ANN, top=8, at=at)["destination"].to_pylist())
        page.reload()

    first = links.first.inner_text()
    page.get_by_role("button", name=f"Why {first}").click()
    for reason in model.explain(ANN, first, at=at)["reasons"][:2]:
        expect(page.locator(".why").first).to_contain_text(reason["name"])
        expect(page.locator(".why").first).to_contain_text(re.split(r"\d{4}-", reason["detail"])[0])


def test_a_draft_gets_its_destinations(page, url, model):
    page.goto(f"{url}/#/draft")
    page.get_by_label("From").fill("GAS1@")
    page.get_by_role("option", name=ANN).click()
    page.get_by_role("textbox", name="Draft").fill("Pipeline capacity")
    page.get_by_role("button", name="Suggest").click()
    expected = model.predict(ANN, text="Pipeline capacity")["destination"].to_pylist()
    expect(part(page, "Likely destinations").get_by_role("link")).to_have_text(expected)
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("link", name=expected[0]).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(expected[0])
    page.go_back()
    expect(page.get_by_role("textbox", name="Draft")).to_have_value("Pipeline capacity")
    page.goto(f"{url}/#/draft?source=gas1@example.com&text=storage")
    expect(page.get_by_role("alert")).to_contain_text(f'the nearest is "{ANN}"')


def test_chosen_destinations_alone_are_a_draft_and_a_name_keeps_its_comma(page, url):
    page.goto(f"{url}/#/draft")
    page.get_by_label("Already to").fill("Gasson, Di; & Co")
    page.keyboard.press("Enter")
    page.keyboard.type("a@example.org")
    expected = {"with": ["Gasson, Di; & Co", "a@example.org"]}
    with page.expect_request(lambda sent: sent.post_data_json == expected):
        page.get_by_role("button", name="Suggest").click()
    expect(page.locator(".chip bdi")).to_have_text(expected["with"])


def test_users_and_items_of_one_id_with_types_and_filters(page, serving):
    events = {"user": ["u1", "x", "u2"] * 40, "item": ["x", "y", "z", "x"] * 30, "time": list(range(120))}
    items = {"id": ["x", "y", "z"], "title": ["Kettle (1995)", "=Pot, large", "Cup"], "price": [9, 7, 2]}
    options = {"type": "action", "destination_nodes": items, "node_feature": "price", "config": "quick"}
    shop = cross_ttag.train(events | {"action": ["view", "view", "view", "view", "buy"] * 24}, **options)
    with serving(shop.run, "--no-token") as lines:
        url = next(lines)
        page.goto(f"{url}/#/search?words=x")
        expect(part(page, "name or id").get_by_role("link")).to_have_text(["Kettle (1995) (x)", "x"])
        expect(part(page, "name or id").locator(".tag")).to_have_text(["destination", "source"])
        page.get_by_role("link", name="Kettle (1995)").click()
        links = part(page, "Likely next").get_by_role("link")
        expect(links).to_have_text(shop.predict(destination="x")["source"].to_pylist())

        page.goto(f"{url}/#/node?id=x&kind=source")
        expect(page.get_by_role("heading", level=1)).to_have_text("x")
        page.get_by_label("Type").select_option("buy")
        page.get_by_text("Filters").click()
        page.get_by_label("Where").fill("price>5")
        page.get_by_label("Leave out").fill("kettle (1995)")
        page.keyboard.press("Enter")
        expect(page).to_have_url(re.compile("type=buy&where=price%3E5&exclude=x"))
        for _ in range(2):
            expect(links).to_have_text(["=Pot, large (y)"])
            page.reload()
        with page.expect_download() as saved:
            page.get_by_role("button", name="Save predictions").click()
        [row] = csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines())
        assert (row["destination_text"], row["type"]) == ("'=Pot, large", "buy")
        assert float(row["score"]) == pytest.approx(shop.predict("x", type="buy", candidates=["y"])["score"][0].as_py())


def test_a_node_has_its_brief_its_neighbourhood_and_both_directions(page, url, model):
    page.goto(f"{url}/#/node?id={ANN}")
    page.get_by_label("Since").fill("2024-03-01")
    page.keyboard.press("Enter")
    claims = model.brief(ANN, since="2024-03-01")["claims"]
    expect(part(page, "What changed").locator("li")).to_contain_text([claim["text"] for claim in claims])
    part(page, "What changed").locator("li").first.get_by_role("button").click()
    expect(part(page, "What changed").locator(".why time")).to_have_count(len(claims[0]["events"]))
    page.get_by_label("Direction").select_option("destination")
    senders = model.predict(destination=ANN, top=8)["source"].to_pylist()
    expect(part(page, "Likely next").get_by_role("link")).to_have_text(senders)
    drawn = {partner["id"] for partner in model.node(ANN)["partners"]} | set(senders[:4])
    expect(page.locator(".ego a")).to_have_count(len(drawn))
    expect(page.locator(".ego a.likely")).to_have_count(4)


def test_back_and_reload_keep_what_is_open_and_the_scroll_position(page, url):
    page.set_viewport_size({"width": 390, "height": 500})
    page.goto(f"{url}/#/node?id={ANN}")
    why = page.get_by_role("button", name="Why").nth(5)
    why.click()
    assert min(why.bounding_box()["width"], why.bounding_box()["height"]) >= 44
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    part(page, "Likely next").get_by_role("link").nth(5).click()
    expect(page.get_by_role("heading", level=1)).not_to_have_text(ANN)
    for move in [page.go_back, page.reload]:
        move()
        expect(why).to_have_attribute("aria-expanded", "true")
        expect(why).to_be_in_viewport()
        expect(page.get_by_role("heading", level=1)).not_to_be_in_viewport()


def test_surprises_are_listed_with_their_reasons(page, url, model):
    page.goto(f"{url}/#/surprises")
    expect(page.locator("main li").first).to_contain_text(model.surprises(top=1).to_pylist()[0]["why"][:20])
    expect(page.locator("main")).not_to_contain_text("was fitted on")
    page.goto(f"{url}/#/surprises?since=2024-01-01")
    page.get_by_role("button", name="More").click()
    expect(page.locator("main li")).to_have_count(50)
    expect(page.locator("main")).to_contain_text("was fitted on")
    page.get_by_label("Until").fill("2024-01-10")
    page.keyboard.press("Enter")
    oddest = model.surprises(since="2024-01-01", until="2024-01-10", top=1).to_pylist()[0]
    expect(page.locator("main li time").first).to_have_attribute("title", oddest["time"])
    page.locator("main li a").nth(1).click()
    expect(part(page, "Last events").locator("time").first).to_have_attribute("title", oddest["time"])
    expect(page.get_by_role("alert")).to_have_count(0)
    page.go_back()
    page.get_by_label("Until").fill("2023-01-10")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No event falls in that period.")).to_be_visible()
    page.get_by_label("Since").fill("soon")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("`since`: ")


def test_text_stays_text_and_fits_a_narrow_screen(page, url):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(f"{url}/#/node?id=<b>x</b>")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>x</b>")
    expect(part(page, "Last events")).to_contain_text(MARKUP)
    for view in [f"node?id={ANN}", f"search?words={MARKUP}", "surprises", "draft?text=gas", ""]:
        page.goto("about:blank")
        page.goto(f"{url}/#/{view}")
        expect(page.locator("main section").first).to_be_visible()
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        expect(page.locator("main img, main b, .error")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, view


def test_errors_say_what_went_wrong(page, url):
    page.goto(f"{url}/#/node?id=gas1@example.com")
    expect(page.get_by_role("alert")).to_contain_text("the nearest is")
    page.goto(f"{url}/#/elsewhere")
    expect(page.get_by_role("alert")).to_contain_text("no such view")


def test_the_link_lets_every_tab_in_and_leaves_no_token_in_the_address(page, url, link):
    page.goto(url)
    page.evaluate("localStorage.setItem('cross-token', 'stale')")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("not accepted")
    for tab, address in [(page, link), (page.context.new_page(), f"{url}/#/")]:
        tab.goto(address)
        expect(tab.get_by_role("heading", level=1)).to_have_text("people")
        expect(tab).to_have_url(f"{url}/#/")


def test_the_token_is_asked_for(page, model, serving):
    with serving("run", "--token", "sesame") as lines:
        page.goto(next(lines))
        page.get_by_label("Token").fill("sesam")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not accepted")
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type("sesame")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("people")
    page.get_by_role("link", name="Surprises").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_a_run_of_forecasts_shows_a_nodes_chance_and_why(page, serving):
    model = cross_ttag.train("people", task="forecast", horizon="7d", progress=False)
    with serving(model.run) as lines:
        url = next(lines)
        page.goto(next(lines))
        expect(page.get_by_text("It forecasts each source's events within 7 days.")).to_be_visible()
        page.goto(f"{url}/#/node?id={ANN}")
        expect(part(page, "Forecast")).to_contain_text("Expected events")
        expect(part(page, "Forecast")).to_contain_text(model.explain(ANN)["reasons"][0]["name"])
        page.get_by_role("link", name="Going quiet").click()
        quiet = model.predict(all=True, at_risk=True, top=25)["id"].to_pylist()
        expect(page.locator("main li a")).to_have_text(quiet)
        page.get_by_role("button", name=f"Why {quiet[0]}").click()
        expect(page.locator(".why").first).to_contain_text(model.explain(quiet[0])["reasons"][0]["name"])


def test_the_overview_plots_the_quality_that_updates_have_measured(page, serving, mail):
    rows = mail.sort_values("date")
    model = cross_ttag.train(rows.head(len(rows) - 150), name="nightly", model="counts", progress=False)
    cross_ttag.append("nightly", rows.tail(150).assign(**{"from": "x" + rows["from"]}), progress=False)
    assert model.update()["dropped"]
    with serving(model.run, "--no-token") as lines:
        page.goto(next(lines))
        expect(part(page, "Quality")).to_contain_text("It dropped")
        expect(page.locator(".quality .dropped").first).to_be_visible()
