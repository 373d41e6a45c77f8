//! Proxy variables and the system's certificates. Both come from the environment, so each call is
//! made by a child process that runs [`child`].

use std::env;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use agent_llm::Client;
use agent_op::Sink;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::script::{CHAT, says};
use crate::server::Server;

#[tokio::test]
#[ignore = "the other tests of this module run it"]
async fn child() {
    let Ok(url) = env::var("CHILD_URL") else { return };
    let client = Client::builder().base_url(CHAT, url).build().unwrap();
    println!("{:?}", client.call(CHAT, "Hi.", &Sink::default()).await);
}

async fn call_in_child(url: &str, variable: &str, value: &str) -> String {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["network::child", "--exact", "--ignored", "--nocapture"]);
    child.env_clear().env("CHILD_URL", url).env(variable, value);
    let output = tokio::task::spawn_blocking(move || child.output()).await.unwrap().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn a_proxy_is_used_for_all_but_loopback() {
    let (proxy, local) = (Server::start().await, Server::start().await);
    let proxy_url = format!("http://{}", proxy.address);
    proxy.script(says(CHAT, "by proxy"));
    local.script(says(CHAT, "directly"));
    assert!(call_in_child(&local.url(), "HTTP_PROXY", &proxy_url).await.contains("directly"));
    let output = call_in_child("http://models.invalid/v1", "HTTP_PROXY", &proxy_url).await;
    assert!(output.contains("by proxy"), "{output}");
    assert_eq!(proxy.last().uri, "http://models.invalid/v1/chat/completions");
}

#[tokio::test]
async fn a_server_is_trusted_only_if_the_systems_certificates_say_so() {
    let folder = tempfile::tempdir().unwrap();
    let [own, other] = ["own", "other"].map(|name| folder.path().join(name));
    if !(certify(&own) && certify(&other)) {
        assert!(env::var_os("BELAY_REQUIRE_PROGRAMS").is_none(), "openssl is missing");
        return println!("skipped: the test of certificates needs openssl");
    }
    let server = Server::start().await;
    let url = with_tls(&server, &own).await;

    let refused = call_in_child(&url, "SSL_CERT_FILE", other.to_str().unwrap()).await;
    assert!(refused.contains("SSL_CERT_FILE") && refused.contains("retryable: false"), "{refused}");
    assert!(server.requests().is_empty());

    server.script(says(CHAT, "in private"));
    let trusted = call_in_child(&url, "SSL_CERT_FILE", own.to_str().unwrap()).await;
    assert!(trusted.contains("in private"), "{trusted}");
}

/// Writes a self-signed certificate for loopback, and its key beside it.
fn certify(certificate: &Path) -> bool {
    let request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let mut openssl = Command::new("openssl");
    openssl.args(request.split_whitespace()).arg("-out").arg(certificate);
    openssl.arg("-keyout").arg(certificate.with_extension("key"));
    openssl.output().is_ok_and(|output| output.status.success())
}

/// Puts TLS in front of `server`, and returns the base URL.
async fn with_tls(server: &Server, certificate: &Path) -> String {
    let key = PrivateKeyDer::from_pem_file(certificate.with_extension("key")).unwrap();
    let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let (listener, behind) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), server.address);
    let url = format!("https://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            if let Ok(mut outside) = acceptor.accept(socket).await {
                let mut inside = TcpStream::connect(behind).await.unwrap();
                tokio::io::copy_bidirectional(&mut outside, &mut inside).await.ok();
            }
        }
    });
    url
}
