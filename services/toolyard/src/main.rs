//! The Toolyard command line.

#![allow(clippy::disallowed_methods, reason = "a user's own client needs no guard")]

mod access;
mod admin;
mod chat;
mod client;
mod connect;
mod help;
mod knowledge;
mod output;
mod stack;
mod tools;
mod tui;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use toolyard_runtime::{CommonArgs, ServeArgs};

use crate::{
    admin::{api, connections, script, server, skill, usage},
    knowledge::{collection, eval, ingest, model, store},
    stack::{ServiceName, demo, status},
};

/// glibc's allocator would take a seventh of a tool call's time, and a fifth of a chat's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Your documents, REST APIs and MCP servers behind one MCP endpoint and one chat API.
#[derive(Parser)]
#[command(name = "toolyard", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the whole stack in the foreground
    Up(CommonArgs),
    /// Run one service
    Serve {
        service: ServiceName,
        #[command(flatten)]
        args: ServeArgs,
    },
    /// Start the stack on sample data and ask it some questions
    Demo(demo::DemoArgs),
    /// Ask a running stack one question
    Ask(chat::AskArgs),
    /// Chat with a running stack
    Chat(chat::ChatArgs),
    /// Add files and folders to the knowledge base of a running stack
    Ingest(ingest::IngestArgs),
    /// Manage collections: who may read which documents, and where they are synced from
    Collection(Box<collection::CollectionArgs>),
    /// Score the search and the chat of a running stack on your own questions
    Eval(eval::EvalArgs),
    /// Write the knowledge base to a file
    Export(store::FileArgs),
    /// Add the documents of an export to the knowledge base
    Import(store::FileArgs),
    /// Embed the knowledge base again after a change of embedding model
    Reindex(store::StoreArgs),
    /// Add, list, sync or remove REST APIs
    Api(admin::Manage<api::NewApi, api::ApiAction>),
    /// Add, import, list or remove MCP servers
    Server(admin::Manage<server::NewServer, server::ServerAction>),
    /// Serve a running stack's MCP endpoint on standard input and output, as for Claude Desktop
    Connect(connect::ConnectArgs),
    /// Connect your own account at an API or a server
    Connection(connections::ConnectionArgs),
    /// Save scripts as tools, list them or remove them
    Script(admin::Manage<script::NewScript>),
    /// Add, list or remove skills
    Skill(admin::Manage<skill::NewSkill>),
    /// Add, list or remove agents
    Agent(admin::Manage<skill::NewAgent>),
    /// Add, list or remove policies, which allow, hold or deny calls
    Policy(admin::Manage<access::policy::NewPolicy>),
    /// Sign in with your browser, for all later commands
    Login(access::login::LoginArgs),
    /// End the login
    Logout,
    /// Add, list, change, invite or remove people
    Person(access::people::PersonArgs),
    /// List or revoke the MCP clients and browsers that act for you
    Client(access::people::ClientsArgs),
    /// Show turns, calls and tokens by person, model and day
    Usage(usage::UsageArgs),
    /// Set, list or remove daily token budgets
    Budget(usage::BudgetArgs),
    /// Create, list, rotate or revoke API keys
    Key(access::keys::KeyArgs),
    /// Print a short-lived token, made from the deployment's secret
    Token(access::token::TokenArgs),
    /// List, approve or reject the calls that wait for approval
    Approvals(access::approvals::ApprovalsArgs),
    /// Search the audit trail
    Audit(access::audit::AuditArgs),
    /// List or search the tools
    Tools(tools::ToolsArgs),
    /// Call a tool
    Call(tools::CallArgs),
    /// Show each service's health, and what is wrong
    Status(client::ClientArgs),
    /// Succeed if one service is ready; for container health checks
    Health(status::HealthArgs),
    /// Manage the embedding and reranking models
    #[command(subcommand)]
    Model(model::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    if let Some(status) =
        mcp_knowledge::parse_if_asked().or_else(toolyard_gateway::sandbox_if_asked)
    {
        return status;
    }
    match help::parse::<Cli>().command {
        Command::Up(args) => stack::up(&args),
        Command::Serve { service, args } => service.serve(&args),
        Command::Demo(args) => demo::run(&args),
        Command::Ask(args) => chat::ask(&args),
        Command::Chat(args) => chat::chat(&args),
        Command::Ingest(args) => ingest::run(&args),
        Command::Collection(args) => collection::run(&args),
        Command::Eval(args) => eval::run(&args),
        Command::Export(args) => store::export(&args),
        Command::Import(args) => store::import(&args),
        Command::Reindex(args) => store::reindex(&args),
        Command::Api(command) => command.run(),
        Command::Server(command) => command.run(),
        Command::Connect(args) => connect::run(args),
        Command::Connection(args) => connections::run(&args),
        Command::Script(command) => command.run(),
        Command::Skill(command) => command.run(),
        Command::Agent(command) => command.run(),
        Command::Policy(command) => command.run(),
        Command::Login(args) => access::login::login(args),
        Command::Logout => access::login::logout(),
        Command::Person(args) => access::people::person(&args),
        Command::Client(args) => access::people::clients(&args),
        Command::Usage(args) => usage::usage(&args),
        Command::Budget(args) => usage::budget(&args),
        Command::Key(args) => access::keys::run(&args),
        Command::Token(args) => access::token::run(args),
        Command::Approvals(args) => access::approvals::run(&args),
        Command::Audit(args) => access::audit::run(&args),
        Command::Tools(args) => tools::list(&args),
        Command::Call(args) => tools::call(&args),
        Command::Status(args) => status::status(&args),
        Command::Health(args) => status::health(&args),
        Command::Model(command) => command.run(),
        Command::Completions { shell } => help::completions::<Cli>(shell),
    }
}
