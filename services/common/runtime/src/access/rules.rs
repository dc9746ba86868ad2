//! Who may use which route. A route that no rule names is for admins.

use toolyard_tools::Scope;

/// Who a route is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// It needs no credential.
    Anyone,
    /// Callers with this scope.
    Callers(Scope),
    /// People, whatever their scopes, and admins.
    #[doc(hidden)]
    People,
}

/// The runtime's own routes, and all below them.
const OPEN: [&str; 2] = ["/health", "/.well-known/oauth-protected-resource"];
const TOOL_DOORS: [&str; 3] = ["/mcp", "/docs", "/openapi.json"];

/// A service's own rules, by route as it was declared.
#[derive(Clone, Default)]
pub(crate) struct Rules(pub(crate) Vec<(&'static str, Audience)>);

pub(super) struct Rule {
    pub(super) audience: Audience,
    pub(super) takes_tool_requests: bool,
}

impl Rules {
    /// `route` is `None` for a path that leads nowhere.
    pub(super) fn of(&self, route: Option<&str>) -> Rule {
        let is_under = |roots: &[&str], route: &str| {
            let mut rests = roots.iter().filter_map(|root| route.strip_prefix(root));
            rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let own = self.0.iter().find(|(named, _)| Some(*named) == route);
        let (audience, takes_tool_requests) = match (own, route) {
            (Some(&(_, audience)), _) => (audience, false),
            (_, Some(route)) if is_under(&OPEN, route) => (Audience::Anyone, true),
            (_, Some(route)) if !is_under(&TOOL_DOORS, route) => {
                (Audience::Callers(Scope::Admin), false)
            }
            _ => (Audience::Callers(Scope::Read), true),
        };
        Rule { audience, takes_tool_requests }
    }
}
