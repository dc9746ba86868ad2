//! Gives a chat turn its tools and instructions.

use std::{sync::Arc, time::Duration};

use tonic::{Request, Response, Status};
use toolyard_proto::current::{
    DescribeRequest, DescribeResponse, OfferRequest, OfferResponse, ToolBudget,
    describe_response::Outcome, turn_service_server::TurnService,
};
use toolyard_runtime::{
    Identity,
    grpc::{decode_context, encode_error, encode_tool},
};
use toolyard_tools::{
    CallContext, EXECUTE, ErrorKind, READ, RUN_SCRIPT, ToolError, ToolList, ToolSpec,
};

use super::instructions;
use crate::{
    catalogue::{Catalogue, Search, Snapshot, View},
    paging::json_size,
    results::{KEPT_RESULT, kept_result_spec},
    scripts::run_script_spec,
    source::DOCUMENT_SEARCH,
};

const MOST_MATCHES: usize = 16;
/// Some of the best matches may be too large to offer.
const MATCHES_TRIED: usize = 4 * MOST_MATCHES;
const MOST_USED: usize = 16;
const MOST_WORDS: usize = 256;

pub(crate) struct Offers {
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) search: Arc<Search>,
    pub(crate) discovery: ToolList,
    pub(crate) time: Duration,
}

#[tonic::async_trait]
impl TurnService for Offers {
    async fn offer(
        &self,
        request: Request<OfferRequest>,
    ) -> Result<Response<OfferResponse>, Status> {
        let (caller, mut asked) = (Identity::of(request.extensions()), request.into_inner());
        let context = decode_context(asked.context.take().unwrap_or_default(), &caller, self.time);
        self.make(asked, &context).await.map(Response::new).map_err(|error| match error.kind {
            ErrorKind::NotFound => Status::not_found(error.message),
            _ => Status::unavailable(error.message),
        })
    }

    async fn describe(
        &self,
        request: Request<DescribeRequest>,
    ) -> Result<Response<DescribeResponse>, Status> {
        let (caller, asked) = (Identity::of(request.extensions()), request.into_inner());
        let context = decode_context(asked.context.unwrap_or_default(), &caller, self.time);
        let unlisted = match asked.name.as_str() {
            KEPT_RESULT => Some(kept_result_spec()),
            RUN_SCRIPT => Some(run_script_spec()),
            _ => None,
        };
        if let Some(spec) = unlisted {
            return Ok(Response::new(DescribeResponse {
                outcome: Some(Outcome::Tool(encode_tool(&spec))),
            }));
        }
        let outcome = match self.catalogue.find(&asked.name, &context).await {
            Ok((snapshot, position)) => Outcome::Tool(encode_tool(&snapshot.specs[position])),
            Err(error) => Outcome::Error(encode_error(error)),
        };
        Ok(Response::new(DescribeResponse { outcome: Some(outcome) }))
    }
}

impl Offers {
    async fn make(
        &self,
        asked: OfferRequest,
        context: &CallContext,
    ) -> Result<OfferResponse, ToolError> {
        let snapshot = self.catalogue.snapshot();
        let (view, specs) = (snapshot.seen_by(context)?, &snapshot.specs);
        let mut usable = view.positions();
        if asked.read_only {
            usable.retain(|&at| specs[at].annotations.read_only);
        }
        let mut offer = OfferResponse {
            instructions: skill_prompts(&snapshot, &view, context),
            ..Default::default()
        };
        // Chat judges each call as the tool that it names, so it has no need of `read`.
        let has_scripts = !asked.read_only && view.admit_by_policy(RUN_SCRIPT).is_ok();
        let own = self
            .discovery
            .iter()
            .filter(|it| it.name != READ && (it.name != RUN_SCRIPT || has_scripts));
        let mut own = Vec::from_iter(own);
        let fits = |ToolBudget { tools, bytes }, more: &[&ToolSpec]| {
            let all = usable.iter().map(|&at| &specs[at]).chain(more.iter().copied());
            (usable.len() + more.len()) as u64 <= tools && all.map(size).sum::<u64>() <= bytes
        };
        let built_in = usable.partition_point(|&at| at < snapshot.built_in());
        let chosen = match asked.budget {
            Some(budget) if fits(budget, &[]) => {
                own.retain(|spec| [EXECUTE, RUN_SCRIPT].contains(&spec.name.as_str()));
                if !usable.is_empty() && fits(budget, &own) {
                    offer.discovery = own.into_iter().map(encode_tool).collect();
                }
                usable
            }
            None if built_in == usable.len() => usable,
            None => {
                let imported = usable.split_off(built_in);
                let (kept, matches) = self.shortlist(&snapshot, imported, &asked).await?;
                usable
                    .into_iter()
                    .chain(matches.into_iter().take(MOST_MATCHES))
                    .chain(kept)
                    .collect()
            }
            Some(budget) => {
                // Scripts must not take the place of document search, or of a match.
                let has_room = budget.tools > (own.len() + MOST_MATCHES) as u64;
                own.retain(|spec| spec.name != RUN_SCRIPT || has_room);
                offer.discovery = own.iter().copied().map(encode_tool).collect();
                offer.instructions.insert_str(0, &format!(" {}", instructions(&view)));
                let search = view.shown(DOCUMENT_SEARCH);
                usable.retain(|&at| Some(at) != search);
                let (kept, matches) = self.shortlist(&snapshot, usable, &asked).await?;
                Self::within(budget, &own, specs, search, kept, matches)
            }
        };
        let mut seen = std::collections::HashSet::new();
        let distinct = chosen.into_iter().filter(|&at| seen.insert(at));
        offer.tools = distinct.map(|at| encode_tool(&specs[at])).collect();
        Ok(offer)
    }

    /// Of `usable`, the tools that the query names or the conversation has used, and the best matches.
    async fn shortlist(
        &self,
        snapshot: &Arc<Snapshot>,
        usable: Vec<usize>,
        asked: &OfferRequest,
    ) -> Result<(Vec<usize>, Vec<usize>), ToolError> {
        let words = asked.query.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        let names = words.filter(|word| word.contains('_')).take(MOST_WORDS);
        let names = names.chain(asked.used_tools.iter().map(String::as_str));
        let known = names.flat_map(|name| snapshot.positions_of(name));
        let kept = known.filter(|at| usable.binary_search(at).is_ok()).take(MOST_USED).collect();
        let mut matches = self.search.rank(snapshot, usable, &asked.query, MATCHES_TRIED).await?;
        matches.positions.truncate(MATCHES_TRIED);
        Ok((kept, matches.positions))
    }

    /// Document search and the discovery tools are offered whatever the budget.
    fn within(
        budget: ToolBudget,
        discovery: &[&ToolSpec],
        specs: &[ToolSpec],
        search: Option<usize>,
        kept: Vec<usize>,
        mut matches: Vec<usize>,
    ) -> Vec<usize> {
        let fixed = || discovery.iter().copied().chain(search.map(|at| &specs[at]));
        let mut room = budget.bytes.saturating_sub(fixed().map(size).sum());
        let places = (budget.tools as usize).saturating_sub(fixed().count());
        matches.retain(|at| !kept.contains(at));
        let most = places.min(kept.len() + MOST_MATCHES);
        let fitting = kept.into_iter().chain(matches).filter(|&at| {
            room.checked_sub(size(&specs[at])).inspect(|left| room = *left).is_some()
        });
        search.into_iter().chain(fitting.take(most)).collect()
    }
}

/// The prompts of the skills of the turn's agent.
fn skill_prompts(snapshot: &Snapshot, view: &View<'_>, context: &CallContext) -> String {
    let names = snapshot.contents.skills.keys().filter(|_| context.agent.is_some());
    let skills = names.filter_map(|name| view.skill(name)).filter(|it| !it.prompt.is_empty());
    skills.map(|skill| format!("\n\nYour skill {:?}:\n{}", &*skill.name, skill.prompt)).collect()
}

fn size(spec: &ToolSpec) -> u64 {
    (spec.name.len() + spec.description.len() + json_size(&spec.input_schema)) as u64
}
