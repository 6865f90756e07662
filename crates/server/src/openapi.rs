//! The OpenAPI description of the routes, which is derived from the types that they read and write.

use cross_engine::{
    Brief, BriefOptions, EngineInfo, EventRow, ExplainOptions, Explained, NamesOptions, NodeBrief, NodeOptions,
    Observed, PredictOptions, Profile, SearchOptions, SimilarOptions, SurprisesOptions,
};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use crate::{limits, service::ReloadOptions};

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

/// The columns of the answers that are tables, which have no type of their own.
const PREDICTION: &str = "source:string? destination time score:number probability:number? rank:integer new:boolean \
                          cold_start:boolean source_text destination_text query_text:boolean type until \
                          id count:number count_low:number count_high:number sum:number sum_low:number sum_high:number text";
const CHECK: &str = "first last events:integer figures:object expected:object verdict changes:array refitted:boolean";
const HIT: &str = "id kind score:number why text";
const SURPRISE: &str = "source destination time probability:number score:number why text source_text destination_text others since query_text:boolean";

fn schema<T: JsonSchema>(settings: SchemaSettings) -> Value {
    let settings = settings.with(|own| (own.inline_subschemas, own.meta_schema) = (true, None));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn answer<T: JsonSchema>() -> Value {
    schema::<T>(SchemaSettings::draft2020_12().for_serialize())
}

/// The schema of some options, within the limits of one request.
fn options<T: JsonSchema>() -> Option<Value> {
    let mut options = schema::<T>(SchemaSettings::draft2020_12());
    let limited = [
        ("top", "maximum", limits::TOP),
        ("source", "maxItems", limits::SOURCES),
        ("destination", "maxItems", limits::SOURCES),
        ("exclude", "maxItems", limits::CANDIDATES),
        ("where", "maxItems", limits::CONDITIONS),
        ("with", "maxItems", limits::CHOSEN),
        ("candidates", "maxItems", limits::CANDIDATES),
        ("text", "maxLength", limits::TEXT_BYTES),
        ("words", "maxLength", limits::TEXT_BYTES),
    ];
    if let Some(keys) = options.get_mut("properties").and_then(Value::as_object_mut) {
        for (key, bound, limit) in limited {
            keys.entry(key).and_modify(|option| option[bound] = limit.into());
        }
    }
    Some(options)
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

fn table(columns: &str) -> Value {
    json!({"type": "array", "items": object(columns)})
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

/// A route's name, what it answers, and the schemas of its body and its answer.
pub(crate) type Route = (&'static str, &'static str, Option<Value>, Value);

/// The read-only questions, which are tools too.
pub(crate) fn questions() -> [Route; 8] {
    [
        (
            "predict",
            "A source's next destinations, a destination's sources, a pair's type, or a node's forecast",
            options::<PredictOptions>(),
            table(PREDICTION),
        ),
        (
            "explain",
            "Why a link scores as it does, or a node has its forecast",
            options::<ExplainOptions>(),
            answer::<Explained>(),
        ),
        (
            "names",
            "The nodes whose ids or names have some letters",
            options::<NamesOptions>(),
            answer::<Vec<NodeBrief>>(),
        ),
        ("search", "The nodes that are about some words", options::<SearchOptions>(), table(HIT)),
        ("similar", "The nodes most like this one", options::<SimilarOptions>(), table(HIT)),
        ("surprises", "The events that were expected least", options::<SurprisesOptions>(), table(SURPRISE)),
        (
            "brief",
            "What changed for a node in a period, each claim with its events",
            options::<BriefOptions>(),
            answer::<Brief>(),
        ),
        (
            "node",
            "A node's partners, activity, summaries and last events",
            options::<NodeOptions>(),
            answer::<Profile>(),
        ),
    ]
}

pub(crate) fn description() -> Value {
    let others = [
        ("events", "Store new events, and answer from them", options::<Vec<EventRow>>(), answer::<Observed>()),
        ("reload", "Go over to a refitted run", options::<ReloadOptions>(), answer::<EngineInfo>()),
        ("run", "The run and its history, in brief", None, answer::<EngineInfo>()),
        ("quality", "What each `cross update` has measured", None, table(CHECK)),
    ];
    let path = |(name, summary, body, answer)| (format!("/v1/{name}"), operation(name, summary, body, answer));
    let mut paths = Value::from_iter(questions().into_iter().chain(others).map(path));
    paths["/v1/predict"]["post"]["responses"]["200"]["headers"]["Cross-Unknown-Candidates"] =
        json!({"description": "The candidates that were left out as unknown.", "schema": {"type": "integer"}});
    let events = &mut paths["/v1/events"]["post"];
    events["requestBody"]["content"]["application/json"]["schema"]["maxItems"] = limits::EVENTS.into();
    events["responses"]["409"] = json!({"description": "The dataset was not imported into the workspace."});
    paths["/health"] = operation("health", "Whether the server is up", None, object("status"));
    paths["/health"]["get"]["security"] = json!([]);
    let text = json!({"200": {"description": "Prometheus's text format.", "content": {"text/plain": {}}}});
    paths["/metrics"]["get"] =
        json!({"operationId": "metrics", "summary": "Counts and durations of requests", "responses": text});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "cross", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}
