//! The migration example, on a real SQLite file.

use std::process::Command;

use agent_harness::Status;

use super::project::{Project, assert_has, assert_refused, lacks, writes};

const ADD_EMAIL: &str = "ALTER TABLE customers ADD COLUMN email TEXT;\n";
const COLUMNS: &str = "SELECT group_concat(name) FROM pragma_table_info('customers')";

fn query(project: &Project, sql: &str) -> String {
    let output =
        Command::new("sqlite3").arg(project.path("data/shop.db")).arg(sql).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[tokio::test]
async fn a_migration_is_applied_once_it_is_approved_and_rows_written_meanwhile_stay() {
    if lacks("sqlite3") {
        return;
    }
    for journal_mode in ["delete", "wal"] {
        let project = Project::example("migration");
        query(&project, &format!("PRAGMA journal_mode = {journal_mode}"));
        let mut run = project.run([writes("migration.sql", ADD_EMAIL)]);

        assert_has(&run.answer(true).await, "+ALTER TABLE customers ADD COLUMN email TEXT;");
        assert_has(&run.system_prompt(), "CREATE TABLE orders");
        assert_eq!(query(&project, COLUMNS), "id,name");
        query(&project, "INSERT INTO customers VALUES (4, 'New')");

        let result = run.succeeds().await;
        assert_eq!((result.status(), result.retries), (Status::Committed, 0));
        assert_eq!(query(&project, COLUMNS), "id,name,email");
        assert_eq!(query(&project, "SELECT count(*) FROM customers"), "4");
        assert!(project.home().join("run/0/state/backup.db").exists());
    }
}

#[tokio::test]
async fn a_rebuild_that_forgets_rows_goes_back_to_the_model() {
    if lacks("sqlite3") {
        return;
    }
    let rebuild = |filter: &str| {
        let sql = format!(
            "CREATE TABLE new (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT);
             INSERT INTO new SELECT id, name, NULL FROM customers {filter};
             DROP TABLE customers; ALTER TABLE new RENAME TO customers;\nPRAGMA user_version = 2;"
        );
        writes("migration.sql", &sql)
    };
    let project = Project::example("migration");
    let mut run = project.run([rebuild("WHERE id <> 2"), rebuild("")]);
    run.answer(true).await;
    assert_eq!(run.succeeds().await.retries, 1);
    assert_has(&run.heard(), "Rows would be lost from customers");
    assert_eq!(query(&project, "SELECT count(*) FROM customers; PRAGMA user_version"), "3\n2");
}

#[tokio::test]
async fn what_loses_rows_or_is_more_than_sql_leaves_the_database_byte_for_byte() {
    if lacks("sqlite3") {
        return;
    }
    let project = Project::example("migration");
    let attach = format!("ATTACH '{}' AS real;", project.path("data/shop.db").display());
    let cases = [
        ("DELETE FROM orders WHERE id = 2", "Rows would be lost from orders"),
        ("UPDATE orders SET id = id + 10", "Rows would be lost from orders"),
        ("DROP TABLE orders", "no such table"),
        ("UPDATE orders SET customer_id = 9", "Foreign keys would be broken"),
        ("COMMIT; SELECT 1;", "no such savepoint"),
        ("PRAGMA journal_mode = OFF;", "Remove the word PRAGMA"),
        (".exit 0", "syntax error"),
        (&attach, "safe mode"),
        ("", "Write the migration"),
    ];
    assert_refused(&project, "migration.sql", &cases).await;
}

#[tokio::test]
async fn a_migration_that_newer_rows_break_is_undone_and_those_rows_stay() {
    if lacks("sqlite3") {
        return;
    }
    let breaks = "CREATE UNIQUE INDEX names ON customers (name);";
    let loses = "DELETE FROM customers WHERE id > 3;";
    for (sql, words) in [(breaks, "UNIQUE"), (loses, "Rows would be lost")] {
        let project = Project::example("migration");
        let mut run = project.run([writes("migration.sql", &[ADD_EMAIL, sql].concat())]);
        run.answer(true).await;
        query(&project, "INSERT INTO customers VALUES (4, 'Alpine Club')");
        let before = project.files();
        assert_has(&run.fails().await, words);
        assert!(project.files() == before);
    }
}

#[tokio::test]
async fn after_a_commit_that_was_killed_the_backup_is_restored_on_request() {
    if lacks("sqlite3") {
        return;
    }
    let project = Project::example("migration");
    let file = project.read("harness.toml").replace("\"$DATABASE\"'", "\"$DATABASE\"; kill -9 $$'");
    project.write("harness.toml", file);
    let before = query(&project, ".dump");
    let mut run = project.run([writes("migration.sql", ADD_EMAIL)]);
    run.answer(true).await;
    assert_has(&run.answer(true).await, "outcome is unknown");
    assert_eq!(query(&project, COLUMNS), "id,name,email");
    run.fails().await;
    assert_eq!(query(&project, ".dump"), before);
    assert!(project.home().join("run/0/state/before-restore.db").exists());
}
