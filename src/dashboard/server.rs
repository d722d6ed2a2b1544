//! Serves the page on loopback, read-only, to whoever has its token.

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

use super::{Source, page};

pub struct Server {
    listener: TcpListener,
    pub address: SocketAddr,
    token: String,
}

struct Shared {
    source: Mutex<Source>,
    token: String,
    policy: HeaderValue,
}

#[derive(Deserialize)]
struct Asked {
    token: Option<String>,
    /// The revision that the page already has.
    have: Option<u64>,
}

impl Server {
    /// Port 0 is any free one.
    pub fn bind(port: u16) -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self { address: listener.local_addr()?, listener, token: format!("{:032x}", u128::from_le_bytes(secret)) })
    }

    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.token)
    }

    /// Runs until it is dropped.
    pub async fn serve(self, source: Source) -> anyhow::Result<()> {
        let policy = page::live_policy().try_into()?;
        let shared = Arc::new(Shared { source: Mutex::new(source), token: self.token, policy });
        let routes = Router::new()
            .route("/", get(async || Html(page::live())))
            .route("/snapshot", get(snapshot))
            .route("/trial/{id}", get(detail))
            .layer(middleware::from_fn_with_state(Arc::clone(&shared), guard))
            .with_state(shared);
        Ok(axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await?)
    }
}

async fn guard(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let mut hosts = request.headers().get_all(header::HOST).iter().peekable();
    let is_local = hosts.peek().is_some() && hosts.all(|host| host.to_str().is_ok_and(is_loopback));
    let token = Query::<Asked>::try_from_uri(request.uri()).ok().and_then(|asked| asked.0.token);
    // Comparing digests takes a time that says nothing about the token.
    let has_token = token.is_some_and(|token| Sha256::digest(token) == Sha256::digest(&shared.token));
    let mut response = if !is_local {
        (StatusCode::FORBIDDEN, "This dashboard answers only to localhost.\n").into_response()
    } else if !has_token {
        (StatusCode::FORBIDDEN, "Open the whole address that `tune dashboard` printed, with its token.\n")
            .into_response()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, shared.policy.clone());
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// Another name is another site that resolves here. Any port will do, since ssh may forward from one.
pub(super) fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|local| name.eq_ignore_ascii_case(local))
}

async fn snapshot(State(shared): State<Arc<Shared>>, Query(asked): Query<Asked>) -> Response {
    answer(shared, StatusCode::NO_CONTENT, move |source| {
        let revision = source.refresh()?;
        Ok((asked.have != Some(revision)).then(|| {
            let mut snapshot = source.snapshot();
            snapshot["revision"] = json!(revision);
            snapshot
        }))
    })
    .await
}

async fn detail(State(shared): State<Arc<Shared>>, Path(id): Path<usize>) -> Response {
    answer(shared, StatusCode::NOT_FOUND, move |source| source.detail(id)).await
}

/// Reads on another thread, so that a slow disk does not hold up Ctrl-C.
async fn answer(
    shared: Arc<Shared>,
    otherwise: StatusCode,
    read: impl FnOnce(&mut Source) -> anyhow::Result<Option<Value>> + Send + 'static,
) -> Response {
    let work = move || {
        let found = read(&mut shared.source.lock().unwrap_or_else(PoisonError::into_inner))?;
        anyhow::Ok(found.as_ref().map(serde_json::to_vec).transpose()?)
    };
    match tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(error.into())) {
        Ok(Some(json)) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Ok(None) => otherwise.into_response(),
        // Further lines may quote the study file, and so its `[env]`.
        Err(error) => {
            let cause = format!("{error:#}").lines().next().unwrap_or_default().to_owned();
            (StatusCode::SERVICE_UNAVAILABLE, cause).into_response()
        }
    }
}
