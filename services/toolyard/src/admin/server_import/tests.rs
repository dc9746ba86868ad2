use std::path::Path;

use serde_json::{Value, json};

use super::{
    Outcome,
    client_file::{self, Surroundings},
    config_edit::ConfigEdit,
    entry::{DISABLED, ITSELF, Program, Server},
};

const IN_PROJECT: &str = "/code/shop/.vscode/mcp.json";

/// Each server by its name: its fields, why it is left out, or its error.
fn read(path: &str, text: impl AsRef<[u8]>, copies_variables: bool) -> anyhow::Result<Value> {
    let surroundings = Surroundings {
        home: Some("/home/u".into()),
        workspace: None,
        variable: &|name| ["TOKEN", "INPUT_API_KEY"].contains(&name).then(|| "s3cret".to_owned()),
        copies_variables,
    };
    let entries = client_file::parse(text.as_ref(), Path::new(path), &surroundings)?;
    let servers = entries.into_iter().map(|entry| match entry.server {
        Ok(Server::Program(program)) => (entry.name, json!(program)),
        Ok(Server::Remote(remote)) => (entry.name, json!(remote)),
        Ok(Server::Left(reason)) => (entry.name, json!(reason)),
        Err(error) => (entry.name, json!(error.to_string())),
    });
    Ok(servers.collect())
}

fn one(path: &str, server: Value) -> Value {
    read(path, json!({"mcpServers": {"s": server}}).to_string(), false).unwrap()["s"].take()
}

#[test]
fn every_clients_layout_and_way_of_saving_gives_the_same_server() {
    let server = r#"{"s": {"url": "http://a.test/mcp//x", /* why */ "type": "sse",},}"#;
    let expected = json!({"s": {"url": "http://a.test/mcp//x", "headers": {}}});
    for layout in [
        r#"{"mcpServers": @}"#,
        "\u{feff}// mine\r\n{\"servers\": @,\r\n}",
        r#"{"editor.tabSize": 2, "mcp": {"servers": @}}"#,
        r#"{"mcp.servers": @}"#,
        r#"{"projects": {"/a": {"mcpServers": @}, "/b": {"mcpServers": @}, "/c": {}}}"#,
        "@",
    ] {
        let text = layout.replace('@', server);
        assert_eq!(read(IN_PROJECT, &text, false).unwrap(), expected, "{layout}");
    }
    let wide: Vec<_> =
        format!("\u{feff}{server}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(IN_PROJECT, wide, false).unwrap(), expected);
}

#[test]
fn a_file_that_cannot_be_read_rightly_is_refused_with_the_cause() {
    let cases: [(&[u8], _); 5] = [
        (b"{\n\"servers\": {\"s\": {\"command\": \"C:\\Users\"}}}", "line 2"),
        (b"{\"servers\": {\"s\": {\"command\": \"caf\xe9\"}}}", "not UTF-8"),
        (b"{\"servers\": [{\"command\": \"x\"}]}", "a list"),
        (b"{\"theme\": \"dark\"}", "no servers"),
        (b"", "no servers"),
    ];
    for (text, cause) in cases {
        let error = read(IN_PROJECT, text, false).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_programs_variables_stay_names_unless_they_are_to_be_copied() {
    let file = json!({"inputs": [{"id": "region", "default": "eu"}], "servers": {"s": {
        "command": "~/bin/s",
        "args": ["${workspaceFolder}${/}data", 8080, "${MODE:-fast}", "${input:region}", "${f%.txt}"],
        "env": {"A": "${env:TOKEN}", "TOKEN": "x ${TOKEN}", "KEY": "${input:api-key}", "OFF": null},
        "envFile": ".env",
    }}});
    let named = json!({
        "command": "/home/u/bin/s",
        "args": ["/code/shop/data", "8080", "${env:MODE:-fast}", "${env:INPUT_REGION:-eu}", "${f%.txt}"],
        "env": {"A": "${env:TOKEN}", "TOKEN": "x ${env:TOKEN}", "KEY": "${env:INPUT_API_KEY}"},
        "env_file": "/code/shop/.env",
        "cwd": "/code/shop",
    });
    assert_eq!(read(IN_PROJECT, file.to_string(), false).unwrap()["s"], named);
    let copied = &read(IN_PROJECT, file.to_string(), true).unwrap()["s"];
    assert_eq!(copied["env"], json!({"A": "s3cret", "TOKEN": "x s3cret", "KEY": "s3cret"}));
    assert_eq!([&copied["args"][2], &copied["args"][3]], ["fast", "eu"]);

    let shell = json!({"command": "sh", "args": ["-c", "run ${DIR}"]});
    assert_eq!(one("/x/claude_desktop_config.json", shell)["args"][1], "run ${DIR}");
}

#[test]
fn a_command_line_is_split_and_a_path_with_a_space_is_not() {
    let line = one(IN_PROJECT, json!({"command": "npx -y 'a b'", "args": ["c"]}));
    assert_eq!((&line["command"], &line["args"]), (&json!("npx"), &json!(["-y", "a b", "c"])));
    for path in [r"C:\Program Files\node.exe", "/no/My Apps/s"] {
        assert_eq!(one(IN_PROJECT, json!({"command": path}))["command"], path);
    }
}

#[test]
fn mcp_remote_becomes_its_url_unless_a_flag_would_be_lost() {
    let mut server = json!({
        "command": "npx",
        "args": ["-y", "mcp-remote@latest", "https://a.test/sse", "3334", "--header", "Authorization:${AUTH}"],
        "env": {"AUTH": "Bearer ${TOKEN}"},
    });
    let remote =
        json!({"url": "https://a.test/sse", "headers": {"Authorization": "Bearer s3cret"}});
    assert_eq!(one("/x/claude_desktop_config.json", server.clone()), remote);
    server["args"][3] = json!("--enable-proxy");
    assert_eq!(one(IN_PROJECT, server)["command"], "npx");
}

#[test]
fn what_is_not_imported_says_why() {
    for (server, cause) in [
        (json!({"command": "x", "disabled": true}), DISABLED),
        (json!({"command": "/bin/toolyard", "args": ["serve", "gateway"]}), ITSELF),
        (json!({"command": "toolyard connect"}), ITSELF),
        (json!({"url": "https://a.test", "headers": {"K": "${env:UNSET}"}}), "the variable UNSET"),
        (json!({"url": "ws://a.test"}), "http://"),
        (json!({"command": "x", "args": ["${workspaceFolder}"]}), "--workspace"),
        (json!({"command": "${command:python.interpreterPath}"}), "only the editor"),
        (json!({"command": "x", "args": "-y"}), "`args`"),
        (json!("x"), "neither"),
    ] {
        let said = one("/home/u/.cursor/mcp.json", server);
        assert!(said.as_str().is_some_and(|it| it.contains(cause)), "{said}");
    }
}

#[test]
fn names_become_valid_and_stay_apart() {
    let long = "a".repeat(40);
    let written =
        ["my_db", "my-db", "Café Notes", "io.github.x/y", "数据", &long, &format!("{long}b")];
    let servers: Value = written.iter().map(|&name| (name, json!({"command": "x"}))).collect();
    let read = read(IN_PROJECT, servers.to_string(), false).unwrap();
    let names: Vec<_> = read.as_object().unwrap().keys().collect();
    let numbered = format!("{}-2", &long[..30]);
    assert_eq!(
        names,
        ["my-db-2", "my-db", "Cafe-Notes", "io-github-x-y", "server", &long[..32], &numbered]
    );
}

#[test]
fn the_config_file_keeps_what_was_written_in_it() {
    let program = |argument: &str| Program {
        command: "npx".into(),
        args: vec![argument.into()],
        env: [("A.B".to_owned(), "say \"hi\"\n".to_owned())].into(),
        env_file: None,
        cwd: None,
    };
    let mine = "# Mine.\n[[servers]]\nname = 'old'  # kept\nurl = 'http://a.test'\n\n[[skills]]\nname = 's'\n# The end.\n";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.toml");
    let put = |argument, may_replace| {
        let mut config = ConfigEdit::open(path.clone()).unwrap();
        let outcome = config.put("new", &program(argument), may_replace).ok();
        config.save().unwrap();
        (outcome, std::fs::read_to_string(&path).unwrap())
    };
    for original in [
        "",
        "# No line end",
        mine,
        &format!("\u{feff}{}", mine.replace('\n', "\r\n")),
        "servers = []",
    ] {
        std::fs::write(&path, original).unwrap();
        let (outcome, added) = put("a", false);
        assert!(outcome == Some(Outcome::Added), "{original}");
        assert!(added.starts_with(original.trim_end_matches(']')), "{added}");
        assert!(put("a", false) == (Some(Outcome::Unchanged), added.clone()), "{added}");
        assert!(put("b", false) == (None, added.clone()));
        assert_eq!(put("b", true).1, added.replace(r#"["a"]"#, r#"["b"]"#));
    }
}
