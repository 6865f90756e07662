//! The OpenAPI description of the routes.

use serde_json::{Map, Value, json};

use crate::limits;

const ERRORS: [(&str, &str); 8] = [
    ("400", "The body is not JSON."),
    ("401", "The token is missing or wrong."),
    ("403", "The Host or the Origin is another site's."),
    ("404", "There is no such node."),
    ("413", "The body is too long."),
    ("415", "The body's type is not application/json."),
    ("422", "An option is unknown, wrong or above its limit."),
    ("429", "Too many requests are in flight."),
];

/// An object with these keys and no others.
fn options(required: &[&str], keys: Value) -> Value {
    json!({"type": "object", "required": required, "properties": keys, "additionalProperties": false})
}

/// An object from a list such as `id:string score:number? rank:integer`, where `?` allows null.
fn object(fields: &str) -> Value {
    let field = |field: &str| {
        let (name, kind) = field.split_once(':').unwrap_or((field, "string"));
        let kind = kind.strip_suffix('?').map_or(json!(kind), |kind| json!([kind, "null"]));
        (name.to_owned(), json!({ "type": kind }))
    };
    json!({"type": "object", "properties": Map::from_iter(fields.split_whitespace().map(field))})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn word(description: &str) -> Value {
    json!({"type": ["string", "number"], "description": description})
}

fn words(description: &str, limit: usize) -> Value {
    let one = json!({"type": ["string", "number"]});
    json!({"description": description, "oneOf": [one, {"type": "array", "items": one, "maxItems": limit}]})
}

fn flag(description: &str) -> Value {
    json!({"type": "boolean", "default": false, "description": description})
}

fn operation(name: &str, summary: &str, body: Option<Value>, answer: Value) -> Value {
    let content = |schema: Value| json!({"application/json": {"schema": schema}});
    let mut responses = json!({"200": {"description": "The answer.", "content": content(answer)}});
    for (status, description) in ERRORS {
        responses[status] = json!({"description": description, "content": content(object("error"))});
    }
    let mut operation = json!({"operationId": name, "summary": summary, "responses": responses});
    let Some(body) = body else { return json!({ "get": operation }) };
    operation["requestBody"] = json!({"required": true, "content": content(body)});
    json!({ "post": operation })
}

fn questions() -> Value {
    let at = word("The time to ask about. Only earlier events are read. By default, just after the last event.");
    let top = json!({"type": "integer", "minimum": 1, "maximum": limits::TOP, "default": 10});
    let kind = json!({"enum": ["source", "destination"], "description": "Which kind of node, where there are two."});
    let predict = json!({
        "source": words("Whose next destinations to list.", limits::SOURCES),
        "top": top,
        "at": at,
        "text": {"type": "string", "maxLength": limits::TEXT_BYTES, "description": "A draft, to find who it is for."},
        "with": words("The destinations that the draft has already.", limits::CHOSEN),
        "new_only": flag("Leave out the destinations that the source has gone to before."),
        "candidates": words("Rank only these. The header Cross-Unknown-Candidates counts those left out as unknown.", limits::CANDIDATES),
        "exhaustive": flag("Rank every destination, even where a short list is the default."),
    });
    let prediction = "source:string? destination time score:number probability:number? rank:integer new:boolean \
                      cold_start:boolean source_text destination_text query_text:boolean";
    let explain = json!({"source": word("The link's source."), "destination": word("Its destination."), "at": at});
    let explanation = "model reads_future:boolean source:object destination:object time score:number rank:integer? \
                       typical_score:number reasons:array timeline:array";
    let node = json!({"id": word("The node's id."), "kind": kind, "at": at});
    let profile = "id kind:string? text events:integer time:string? fitted_on:boolean is_source:boolean \
                   activity:array summaries:array recent:array";
    let among =
        json!({"enum": ["sources", "destinations"], "description": "Find only nodes that have been at this end."});
    let words = json!({"type": "string", "maxLength": limits::TEXT_BYTES, "description": "A topic or a name."});
    let search = json!({"words": words, "top": top, "at": at, "among": among});
    let similar = json!({"id": word("The node to compare with."), "kind": kind, "top": top, "at": at, "among": among});
    let hits = list(object("id kind score:number why text"));
    let period = json!({"since": word("The period's first time."), "until": word("The time after it."), "top": top});
    let surprise = "source destination time probability:number score:number why text source_text destination_text \
                    query_text:boolean";
    let routes = [
        ("predict", "A source's likeliest next destinations", options(&[], predict), list(object(prediction))),
        ("explain", "Why a link scores as it does", options(&["source", "destination"], explain), object(explanation)),
        ("search", "The nodes that are about some words", options(&["words"], search), hits.clone()),
        ("similar", "The nodes most like this one", options(&["id"], similar), hits),
        ("surprises", "The events that were expected least", options(&[], period), list(object(surprise))),
        ("node", "A node's activity, summaries and last events", options(&["id"], node), object(profile)),
    ];
    let path = |(name, summary, body, answer)| (format!("/v1/{name}"), operation(name, summary, Some(body), answer));
    routes.into_iter().map(path).collect()
}

fn upkeep() -> Value {
    let event = json!({
        "source": word("Who acts."),
        "destination": words("Who or what is acted on.", limits::EVENTS),
        "time": word("When. Only a static graph's edges have none."),
        "text": {"type": "string"},
        "label": word("The event's class, in a dataset that has labels."),
        "key": word("The event's identity. It replaces the events that have this key."),
    });
    let body =
        json!({"type": "array", "maxItems": limits::EVENTS, "items": options(&["source", "destination"], event)});
    let observed = "events_added:integer events_present:integer events_replaced:integer events_forgotten:integer \
                    nodes_added:integer node_texts_changed:integer summaries_missing:integer notes:array";
    let mut events = operation("events", "Store new events, and answer from them", Some(body), object(observed));
    events["post"]["responses"]["409"] = json!({"description": "The dataset was not imported into the workspace."});

    let overview = object(
        "run model task takes_drafts:boolean llm:string? reads_future:boolean dataset nodes:integer events:integer time:string? \
         fitted_until:string? staleness:string? busiest:array",
    );
    let run = json!({"run": {"type": "string", "description": "The new run's folder. By default, the present one."}});
    let mut health = operation("health", "Whether the server is up", None, object("status"));
    health["get"]["security"] = json!([]);
    let metrics = json!({"200": {"description": "Prometheus's text format.", "content": {"text/plain": {}}}});
    json!({
        "/v1/events": events,
        "/v1/reload": operation("reload", "Go over to a refitted run", Some(options(&[], run)), overview.clone()),
        "/v1/run": operation("run", "The run and its history, in brief", None, overview),
        "/health": health,
        "/metrics": {"get": {"operationId": "metrics", "summary": "Counts and durations of requests", "responses": metrics}},
    })
}

pub(crate) fn description() -> Value {
    let parts = [questions(), upkeep()];
    let paths: Map<String, Value> = parts.iter().filter_map(Value::as_object).flat_map(Map::clone).collect();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "cross", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}
