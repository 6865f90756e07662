//! From a request to a call of the service, and back.

use std::{sync::Arc, time::Instant};

use axum::{
    Json, Router,
    extract::{MatchedPath, Request, State},
    http::{HeaderName, HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{MethodFilter, MethodRouter, get, on},
};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    access::Access,
    error::Refusal,
    lane::Lane,
    limits::{parse, read_body},
    openapi, page,
    service::{Answer, Service, is_long},
};

/// Every response has these. The page may load only its own files, and no other site may embed or keep anything.
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

type Shared = Arc<Service>;

pub(crate) fn router(service: Shared, access: Access) -> Router {
    let access = Arc::new(access);
    let post = MethodFilter::POST;
    let with_data = Router::new()
        .route("/v1/predict", on(post, predict))
        .route("/v1/run", endpoint(MethodFilter::GET, |service| &service.lookups, Service::overview))
        .route("/v1/quality", endpoint(MethodFilter::GET, |service| &service.lookups, Service::quality))
        .route("/v1/node", endpoint(post, |service| &service.lookups, Service::node))
        .route("/v1/names", endpoint(post, |service| &service.lookups, Service::names))
        .route("/v1/brief", endpoint(post, |service| &service.lookups, Service::brief))
        .route("/v1/explain", endpoint(post, |service| &service.lookups, Service::explain))
        .route("/v1/search", endpoint(post, |service| &service.lookups, Service::search))
        .route("/v1/similar", endpoint(post, |service| &service.lookups, Service::similar))
        .route("/v1/surprises", endpoint(post, |service| &service.scans, Service::surprises))
        .route("/v1/events", endpoint(post, |service| &service.changes, Service::events))
        .route("/v1/reload", endpoint(post, |service| &service.changes, Service::reload))
        .route("/metrics", get(metrics))
        .route_layer(middleware::from_fn_with_state(access.clone(), require_token));
    page::routes()
        .route("/health", get(async || Json(json!({ "status": "ok" }))))
        .route("/openapi.json", get(async || Json(openapi::description())))
        .merge(with_data)
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such route: /openapi.json lists them"))
        .method_not_allowed_fallback(async || {
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "the route takes another method: see /openapi.json")
        })
        .layer(middleware::from_fn_with_state((service.clone(), access), around_every_request))
        .with_state(service)
}

/// A route whose body is the options `T` in JSON, and which is computed in a place of `lane`.
fn endpoint<T: DeserializeOwned + 'static>(
    method: MethodFilter,
    lane: fn(&Service) -> &Lane,
    answer: fn(&Service, T) -> Answer,
) -> MethodRouter<Shared> {
    on(method, move |State(service): State<Shared>, request: Request| async move {
        let body = read_body(request).await?;
        compute(&service, lane(&service), move |service| answer(service, parse(&body)?)).await.map(as_json)
    })
}

/// Its options are read first, as they decide its lane.
async fn predict(State(service): State<Shared>, request: Request) -> Result<Response, Refusal> {
    let options = parse(&read_body(request).await?)?;
    let lane = if is_long(&options) { &service.long_predictions } else { &service.predictions };
    let (body, unknown) = compute(&service, lane, move |service| service.predict(options)).await?;
    Ok(((unknown > 0).then(|| [("cross-unknown-candidates", unknown.to_string())]), as_json(body)).into_response())
}

fn as_json(body: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}

/// Does the work on a thread of the lane. A failure that is not the client's fault is also logged.
async fn compute<T: Send + 'static>(
    service: &Shared,
    lane: &Lane,
    work: impl FnOnce(&Service) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let shared = service.clone();
    let outcome = lane.run(move || work(&shared)).await;
    if let Some(refusal) = outcome.as_ref().err().filter(|refusal| refusal.status.is_server_error()) {
        service.progress.note(&format!("A request failed: {}", refusal.message));
    }
    outcome
}

async fn metrics(State(service): State<Shared>) -> Result<impl IntoResponse, Refusal> {
    let text = compute(&service, &service.reports, |service| Ok(service.metrics_text()?)).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}

async fn require_token(State(access): State<Arc<Access>>, request: Request, next: Next) -> Result<Response, Refusal> {
    access.check_token(request.headers())?;
    Ok(next.run(request).await)
}

async fn around_every_request(
    State((service, access)): State<(Shared, Arc<Access>)>,
    request: Request,
    next: Next,
) -> Response {
    let start = Instant::now();
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let mut response = match access.check_site(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    service.metrics.record(route, response.status().as_u16(), start.elapsed());
    response
}
