//! The nginx example, with the real validator.

use agent_harness::Status;

use super::project::{Project, assert_has, assert_refused, lacks, writes};

const ROUTES: &str = "# For the load balancer.
location = /health {
    return 200 \"ok; {#}\\n\"; # It must be 200.
}

location ~ \\.css$ {
    expires 1h;
}
";

#[tokio::test]
async fn valid_routes_are_swapped_in_once_they_are_approved() {
    if lacks("nginx") {
        return;
    }
    let project = Project::example("nginx");
    let mut expected = project.files();
    let mut run = project.run([writes("routes.conf", ROUTES)]);
    assert_has(&run.answer(true).await, "+location = /health {");
    assert!(project.files() == expected);

    let result = run.succeeds().await;
    assert_eq!(result.delivery.changes, "changed routes.conf");
    assert_eq!(result.checks.len(), 2);
    expected.insert("server/routes.conf".into(), ROUTES.into());
    assert!(project.files() == expected);
}

#[tokio::test]
async fn what_nginx_rejects_goes_back_to_the_model() {
    if lacks("nginx") {
        return;
    }
    let project = Project::example("nginx");
    let mut run =
        project.run([writes("routes.conf", "expires soon;\n"), writes("routes.conf", ROUTES)]);
    run.answer(true).await;
    assert_eq!(run.succeeds().await.retries, 1);
    assert_has(&run.heard(), "\"expires\" directive invalid value");
    assert_eq!(project.read("server/routes.conf"), ROUTES);
}

#[tokio::test]
async fn routes_that_are_invalid_or_name_files_leave_the_server_byte_for_byte() {
    if lacks("nginx") {
        return;
    }
    let cases = [
        ("location / {\n", "unexpected end of file"),
        ("}\n", "unexpected \"}\""),
        ("root /;\n", "not allowed"),
        ("include /tmp/*.conf;\n", "not allowed"),
        ("expires 1h; access_log elsewhere;\n", "not allowed"),
        ("return 200 \"a;\n# \"; root /;\n", "not allowed"),
        ("return 200 a\"; root /; #\";\n", "not allowed"),
    ];
    assert_refused(&Project::example("nginx"), "routes.conf", &cases).await;
}

#[tokio::test]
async fn a_failed_reload_puts_the_old_routes_back() {
    if lacks("nginx") {
        return;
    }
    let project = Project::example("nginx");
    project.write("server/nginx.pid", "not a number\n");
    project.write("server/error.log", "");
    let before = project.read("server/routes.conf");
    let mut run = project.run([writes("routes.conf", ROUTES)]);
    run.answer(true).await;
    assert_has(&run.fails().await, "invalid PID number");
    assert_eq!(project.read("server/routes.conf"), before);
}

#[tokio::test]
async fn an_edit_made_during_the_run_is_not_overwritten() {
    if lacks("nginx") {
        return;
    }
    let project = Project::example("nginx");
    let mut run = project.run([writes("routes.conf", ROUTES)]);
    run.answer(true).await;
    project.write("server/routes.conf", "deny all;\n");
    assert_has(&run.fails().await, "has been edited");
    assert_eq!(project.read("server/routes.conf"), "deny all;\n");
}

#[tokio::test]
async fn routes_that_are_left_as_they_were_need_no_approval_and_no_commit() {
    if lacks("nginx") {
        return;
    }
    let project = Project::example("nginx");
    let same = writes("routes.conf", &project.read("server/routes.conf"));
    assert_eq!(project.run([same]).succeeds().await.status(), Status::NoChange);
}
