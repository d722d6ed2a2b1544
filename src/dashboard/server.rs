//! Serves the page on loopback, read-only, to whoever has its token.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::page;
use super::reader::PageReader;
use super::table::TableChoice;

pub struct DashboardServer {
    listener: TcpListener,
    pub address: SocketAddr,
    token: String,
}

struct ServerState {
    reader: Mutex<PageReader>,
    token: String,
    policy: HeaderValue,
}

#[derive(Deserialize)]
struct QueryString {
    token: Option<String>,
    /// The revision that the page already has.
    have: Option<u64>,
    /// The parameter that the reader takes for the environment.
    environment: Option<String>,
}

#[derive(Deserialize)]
struct CurvesQuery {
    /// Numbers with commas between them.
    trials: String,
    /// One of the extra `metrics`, in place of the reward.
    metric: Option<String>,
}

impl DashboardServer {
    /// Port 0 stands for any free port.
    pub fn bind(port: u16) -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            address: listener.local_addr()?,
            listener,
            token: page::random_word()?,
        })
    }

    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token)
    }

    /// Runs until it is dropped.
    pub async fn serve(self, reader: PageReader) -> anyhow::Result<()> {
        let nonce = page::random_word()?;
        let policy = page::live_policy(&nonce).try_into()?;
        let shared = Arc::new(ServerState {
            reader: Mutex::new(reader),
            token: self.token,
            policy,
        });
        let routes = Router::new()
            .route("/", get(Html(page::live(&nonce))))
            .route("/snapshot", get(snapshot))
            .route("/curves", get(curves))
            .route("/table", get(table))
            .route("/trial/{id}", get(detail))
            .layer(middleware::from_fn_with_state(Arc::clone(&shared), guard))
            .with_state(shared);
        Ok(axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await?)
    }
}

async fn guard(State(shared): State<Arc<ServerState>>, request: Request, next: Next) -> Response {
    let mut hosts = request.headers().get_all(header::HOST).iter().peekable();
    let is_local = hosts.peek().is_some() && hosts.all(|host| host.to_str().is_ok_and(is_loopback));
    let token = Query::<QueryString>::try_from_uri(request.uri())
        .ok()
        .and_then(|query| query.0.token);
    // Digests are compared, so that the time this takes reveals nothing about the token.
    let has_token =
        token.is_some_and(|token| Sha256::digest(token) == Sha256::digest(&shared.token));
    let mut response = if !is_local {
        (
            StatusCode::FORBIDDEN,
            "This dashboard answers only to localhost.\n",
        )
            .into_response()
    } else if !has_token {
        (
            StatusCode::FORBIDDEN,
            "Open the whole address that `tune dashboard` printed, with its token.\n",
        )
            .into_response()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, shared.policy.clone());
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(
        header::REFERRER_POLICY,
        HeaderValue::from_static("no-referrer"),
    );
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    response
}

/// Any other host name belongs to a site that has pointed its name at this machine to read the
/// page. Any port will do, since ssh may forward from another one.
pub(super) fn is_loopback(host: &str) -> bool {
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    ["localhost", "127.0.0.1", "[::1]"]
        .iter()
        .any(|local| name.eq_ignore_ascii_case(local))
}

async fn snapshot(
    State(shared): State<Arc<ServerState>>,
    Query(query): Query<QueryString>,
) -> Response {
    answer(shared, StatusCode::NO_CONTENT, move |reader| {
        let revision = reader.refresh()?;
        Ok((query.have != Some(revision)).then(|| {
            let mut snapshot = reader.snapshot(query.environment.as_deref());
            snapshot["revision"] = json!(revision);
            snapshot
        }))
    })
    .await
}

async fn curves(
    State(shared): State<Arc<ServerState>>,
    Query(query): Query<CurvesQuery>,
) -> Response {
    let Ok(trials) = query
        .trials
        .split(',')
        .map(str::parse)
        .collect::<Result<BTreeSet<usize>, _>>()
    else {
        return (
            StatusCode::BAD_REQUEST,
            "`trials` takes numbers with commas between them.\n",
        )
            .into_response();
    };
    answer(shared, StatusCode::NOT_FOUND, move |reader| {
        reader.curves(&trials, query.metric.as_deref()).map(Some)
    })
    .await
}

async fn table(
    State(shared): State<Arc<ServerState>>,
    Query(choice): Query<TableChoice>,
) -> Response {
    answer(shared, StatusCode::NOT_FOUND, move |reader| {
        Ok(reader.table(&choice))
    })
    .await
}

async fn detail(State(shared): State<Arc<ServerState>>, Path(id): Path<usize>) -> Response {
    answer(shared, StatusCode::NOT_FOUND, move |reader| {
        reader.detail(id)
    })
    .await
}

/// Reads on another thread, so that a slow disk does not hold up Ctrl-C.
async fn answer(
    shared: Arc<ServerState>,
    otherwise: StatusCode,
    read: impl FnOnce(&mut PageReader) -> anyhow::Result<Option<Value>> + Send + 'static,
) -> Response {
    let work = move || {
        let found = read(&mut shared.reader.lock().unwrap_or_else(PoisonError::into_inner))?;
        anyhow::Ok(found.as_ref().map(serde_json::to_vec).transpose()?)
    };
    match tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| Err(error.into()))
    {
        Ok(Some(json)) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Ok(None) => otherwise.into_response(),
        // Only the first line is sent, since further lines may quote the study file and so its
        // `[env]`.
        Err(error) => {
            let cause = format!("{error:#}")
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned();
            (StatusCode::SERVICE_UNAVAILABLE, cause).into_response()
        }
    }
}
