use axum::{
    Router,
    response::Redirect,
    routing::{any, get},
};
use tokio::{
    io::AsyncReadExt,
    net::{TcpListener, TcpSocket},
};
use toolyard_tools::ErrorKind;

use super::*;
use crate::Settings;

fn guard(denied: &str) -> AddressGuard {
    AddressGuard::read(&Settings::default().with("TOOLYARD_DENIED_NETWORKS", denied))
}

async fn send(method: Method, url: &str) -> Result<Response, ToolError> {
    let outbound = Outbound::new(guard("127.0.0.2")).unwrap();
    outbound.send(Request::new(method, url.parse().unwrap())).await
}

/// Holds a port without listening on it.
fn refusing() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/", socket.local_addr().unwrap());
    (socket, url)
}

/// Answers with a 303 to `target`.
async fn see_other(target: &str) -> String {
    let redirect = Redirect::to(target);
    let routes = Router::new().route("/", any(redirect)).route("/receipt", get("paid"));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, routes).await });
    url
}

#[tokio::test]
async fn nothing_connects_to_a_denied_address_or_to_a_name_for_it() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let outbound = Outbound::new(guard("127.0.0.0/8, ::1")).unwrap();
    for host in ["127.0.0.1", "0x7f000001", "localhost"] {
        let url = format!("http://{host}:{port}/").parse().unwrap();
        let error = outbound.send(Request::new(Method::GET, url)).await.unwrap_err();
        assert_eq!(
            (error.kind, error.effect),
            (ErrorKind::Denied, Effect::None),
            "{host}: {error}"
        );
        assert!(error.message.contains("TOOLYARD_DENIED_NETWORKS"), "{error}");
    }
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn only_a_request_that_never_left_has_no_effect() {
    let (_held, url) = refusing();
    assert_eq!(send(Method::POST, &url).await.unwrap_err().effect, Effect::None);

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(async move { listener.accept().await.unwrap().0.read_u8().await });
    assert_eq!(send(Method::POST, &url).await.unwrap_err().effect, Effect::Unknown);
}

#[tokio::test]
async fn what_follows_a_writes_see_other_is_told_apart() {
    let url = see_other("/receipt").await;
    for (method, is_marked) in [(Method::POST, true), (Method::GET, false)] {
        let response = send(method, &url).await.unwrap();
        assert_eq!(response.extensions().get::<AfterSeeOther>().is_some(), is_marked);
        assert_eq!(response.text().await.unwrap(), "paid");
    }
    let (_held, closed) = refusing();
    for target in [closed.clone(), closed.replace("127.0.0.1", "127.0.0.2")] {
        let error = send(Method::POST, &see_other(&target).await).await.unwrap_err();
        assert_eq!(error.effect, Effect::Unknown, "{error}");
    }
}

#[tokio::test]
async fn a_client_follows_only_the_redirects_that_it_was_built_for() {
    let url = see_other("/receipt").await;
    for (redirects, status) in
        [(Redirects::Never, 303), (Redirects::WithinOrigin, 303), (Redirects::Anywhere, 200)]
    {
        let response = builder(redirects).build().unwrap().get(&url).send().await.unwrap();
        assert_eq!(response.status(), status, "{redirects:?}");
    }
}
