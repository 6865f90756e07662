//! The read-only questions as tools of the Model Context Protocol, on standard input and output.

mod results;

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result};
use cross_common::Progress;
use cross_engine::Workspace;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};
use serde_json::{Value, json};

use crate::{
    error::Refusal,
    limits::{at_most, parse},
    openapi,
    service::{NoOptions, Service},
    watch,
};

/// The most rows of one result, which a model has to read.
const ROWS: usize = 50;

struct Tools {
    service: Arc<Service>,
    instructions: String,
}

/// Answers an agent about a run, or about data with a quick fit, until it closes standard input. Nothing is ever stored
/// in the dataset, and no server is called.
pub fn serve_tools(
    workspace: &Workspace,
    run: &Path,
    dataset: Option<String>,
    progress: Arc<dyn Progress + Send>,
) -> Result<()> {
    let service = Arc::new(Service::open(workspace, run, dataset, progress)?);
    watch::start(&service)?;
    let overview = service.overview(NoOptions {}).ok().context("the run cannot be described")?;
    let instructions = format!(
        "These tools answer about one log of events, each from a source to a destination at a time. Find a node's id with \
         `names`, and then ask about it. A time is a date such as 2024-03-01, or a number if those below are. The run: {}",
        results::as_data(serde_json::from_slice(&overview)?)
    );
    // The service stays here too, since it must not be dropped inside the runtime.
    let (tools, runtime) = (
        Tools { service: service.clone(), instructions },
        tokio::runtime::Builder::new_current_thread().enable_all().build()?,
    );
    runtime.block_on(async { anyhow::Ok(tools.serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?) })
}

/// The answer of the route of this name, with a reason for each of a list's first rows.
fn answer(service: &Service, name: &str, arguments: &Value) -> Result<Value, Refusal> {
    at_most("top", arguments["top"].as_u64().unwrap_or(0) as usize, ROWS)?;
    let body = arguments.to_string().into_bytes();
    let answer = match name {
        "predict" => service.predict(parse(&body)?).and_then(|(rows, unknown)| {
            at_most("the number of `candidates` that are no node's id", unknown, 0)
                .map(|()| rows)
                .map_err(Refusal::from)
        })?,
        "names" => service.names(parse(&body)?)?,
        "explain" => service.explain(parse(&body)?)?,
        "search" => service.search(parse(&body)?)?,
        "similar" => service.similar(parse(&body)?)?,
        "surprises" => service.surprises(parse(&body)?)?,
        "brief" => service.brief(parse(&body)?)?,
        _ => service.node(parse(&body)?)?,
    };
    let mut answer: Value = parse(&answer)?;
    if let Value::Array(rows) = &mut answer {
        at_most("the number of rows, which `top` lowers,", rows.len(), ROWS)?;
        for row in rows.iter_mut().filter(|_| name == "predict").take(results::EXPLAINED) {
            let why = results::question_about(row, arguments)
                .and_then(|question| self::answer(service, "explain", &question).ok());
            row["why"] = why.map_or(Value::Null, |why| results::main_reasons(&why));
        }
    }
    Ok(answer)
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("cross", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |(name, summary, schema, _): openapi::Route| {
            let mut schema = schema?;
            schema.pointer_mut("/properties/top").into_iter().for_each(|top| top["maximum"] = ROWS.into());
            let tool = Tool::new(name, summary, schema.as_object()?.clone());
            Some(tool.with_annotations(ToolAnnotations::new().read_only(true).open_world(false)))
        };
        Ok(ListToolsResult::with_all_items(openapi::questions().into_iter().filter_map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let names = Vec::from_iter(openapi::questions().into_iter().map(|question| question.0));
        if !names.contains(&&*request.name) {
            return Err(ErrorData::invalid_params(
                format!("there is no such tool: they are {}", names.join(", ")),
                None,
            ));
        }
        let (service, arguments) = (self.service.clone(), json!(request.arguments.unwrap_or_default()));
        let result = match self.service.lookups.run(move || answer(&service, &request.name, &arguments)).await {
            Ok(answer) => CallToolResult::structured(results::as_data(answer)),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal.message)]),
        };
        Ok(result.into())
    }
}
