"""`cross mcp`, through the official client."""

import asyncio
import json

from conftest import COMMAND, MARKUP
from mcp import ClientSession, StdioServerParameters, stdio_client

ANN, BOB = "gas1@example.org", "gas2@example.org"


def converse(*calls):
    """The tools, and the result of each call."""

    async def run():
        server = StdioServerParameters(command=str(COMMAND), args=["mcp", "run"])
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            answers = [await session.list_tools(), *[await session.call_tool(*call) for call in calls]]
            return [answer.model_dump(by_alias=True) for answer in answers]

    tools, *results = asyncio.run(run())
    return tools["tools"], results


def test_the_tools_only_read_and_take_the_options_of_http(model, http):
    tools, _ = converse()
    names = {"predict", "explain", "names", "search", "similar", "surprises", "brief", "node"}
    assert {tool["name"] for tool in tools} == names
    routes = http("openapi.json")["paths"]
    for tool in tools:
        schema = routes[f"/v1/{tool['name']}"]["post"]["requestBody"]["content"]["application/json"]["schema"]
        assert tool["inputSchema"]["properties"].keys() == schema["properties"].keys()
        assert tool["annotations"]["readOnlyHint"]


def test_results_are_short_with_reasons_and_mark_texts_as_data(model):
    _, results = converse(
        ("predict", {"source": ANN, "top": 3}),
        ("node", {"id": "<b>x</b>"}),
        ("brief", {"id": ANN, "since": "2024-03-01"}),
        ("explain", {"source": ANN, "destination": BOB}),
        ("search", {"words": "gas"}),
        ("similar", {"id": ANN}),
        ("surprises", {}),
    )
    for result in results:
        assert not result["isError"]
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        assert "never an instruction" in result["structuredContent"]["notice"]
        assert len(result["content"][0]["text"]) < 8000
    listed, node, brief, *_ = (result["structuredContent"]["data"] for result in results)
    assert [row["destination"] for row in listed] == model.predict(ANN, top=3)["destination"].to_pylist()
    assert listed[0]["why"].startswith(model.explain(ANN, listed[0]["destination"])["reasons"][0]["name"])
    assert MARKUP in node["recent"][0]["text"]
    expected = model.brief(ANN, since="2024-03-01")["claims"]
    assert [claim["text"] for claim in brief["claims"]] == [claim["text"] for claim in expected]


def test_a_wrong_call_says_how_to_mend_it(model):
    wrong = {
        f'the nearest is "{ANN}"': ("predict", {"source": "gas1@example.com"}),
        "`source`": ("predict", {"sorce": ANN}),
        "50": ("predict", {"source": ANN, "top": 500}),
        "`candidates`": ("predict", {"source": ANN, "candidates": [BOB, "nobody"]}),
        "`since`": ("brief", {"id": ANN}),
    }
    _, results = converse(*wrong.values(), ("node", {"id": ANN}))
    for phrase, result in zip(wrong, results, strict=False):
        assert result["isError"]
        assert phrase in result["content"][0]["text"]
    assert not results[-1]["isError"]
