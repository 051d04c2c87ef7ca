//! Lints a policy: warns of rules that match nothing or refuse more than expected, and of public write tools.

use std::collections::BTreeSet;

use outrigger_jq::{ARGS, CALLER, INPUT, Path, Predicate, Verdict};
use serde_json::{Map, json};

use super::{Kind, Policy, Rule, Rules, Writes};

/// The most tools that one warning names.
const MAX_NAMED: usize = 3;

/// The facts about a tool that the rules are checked against.
#[derive(Clone, Debug)]
pub struct Signature {
    pub writes: Writes,
    /// Each argument's name, and whether every call has it. `None` if the tool does not list its arguments.
    pub arguments: Option<Vec<(String, bool)>>,
}

/// All that a connection or a gateway offers.
pub struct Offered<'a> {
    pub tools: Vec<&'a str>,
    /// Looks up a tool. Called only for tools that are public, or that a rule tests or names.
    pub signature: &'a dyn Fn(&str) -> Option<Signature>,
    /// Whether a tool's own `meta` makes it public.
    pub is_marked_public: &'a dyn Fn(&str) -> bool,
    /// The names of the resources, if all are known.
    pub resources: Option<Vec<&'a str>>,
    pub has_prompts: bool,
}

impl Policy {
    /// Warnings about settings that are valid but probably unintended, given what the endpoint offers.
    pub fn review(&self, offered: &Offered<'_>) -> Vec<String> {
        let anyone = self.anonymous();
        let is_write = |it: Signature| matches!(it.writes, Writes::AfterRead | Writes::Directly);
        let writes = |name| (offered.signature)(name).is_some_and(is_write);
        let is_public = |name| anyone.may(Kind::Tool, name) || (offered.is_marked_public)(name);
        let open = offered.tools.iter().copied().filter(|name| is_public(name) && writes(name));
        let open = named(open).map(|tools| {
            format!("spec.access: {tools} is public and writes, so anyone who reaches the endpoint can change data")
        });
        let of_rule = |rule: &Rule| {
            [rule.idle_patterns(offered), rule.review_coverage(offered), rule.review_approval(offered)]
                .concat()
        };
        open.into_iter().chain(self.rules.each_warning(of_rule)).collect()
    }
}

impl Rules {
    /// The warnings that follow from `spec.access` alone, without knowing the tools.
    pub(super) fn own_warnings(&self, is_role: impl Fn(&str) -> bool) -> Vec<String> {
        self.each_warning(|rule| {
            let unknown = rule.except_roles.iter().filter(|role| !is_role(role));
            let unknown = unknown.map(|role| format!("exceptRoles: no role is named {role:?}"));
            unknown.chain(rule.review_keep()).chain(rule.review_comparisons()).collect()
        })
    }

    /// Whether a rule would refuse or withhold prompts, if there were any.
    pub fn restricts_prompts(&self) -> bool {
        self.all.iter().any(Rule::restricts_prompts)
    }

    fn each_warning(&self, of: impl Fn(&Rule) -> Vec<String>) -> Vec<String> {
        let located =
            |(place, rule)| of(rule).into_iter().map(move |it| format!("spec.access.rules[{place}].{it}"));
        self.all.iter().enumerate().flat_map(located).collect()
    }
}

impl Rule {
    fn idle_patterns(&self, offered: &Offered<'_>) -> Vec<String> {
        let tools =
            self.tools.iter().enumerate().map(|(index, glob)| ("tools", index, glob, Some(&offered.tools)));
        let resources = self.resources.iter().enumerate().map(|(index, pattern)| {
            // A URI pattern is not checked, since it may match an expansion of a URI template.
            let names = offered.resources.as_ref().filter(|_| !pattern.written.to_string().contains(':'));
            ("resources", index, &pattern.written, names)
        });
        let idle = tools
            .chain(resources)
            .filter(|(.., glob, names)| names.is_some_and(|all| !all.iter().any(|it| glob.matches(it))));
        idle.map(|(field, index, glob, _)| {
            format!("{field}[{index}]: {:?} matches nothing that is offered", glob.to_string())
        })
        .collect()
    }

    fn review_keep(&self) -> Option<String> {
        let keep = self.keep.as_ref()?;
        let anyone = json!({"client": "", "subject": "", "roles": [], "claims": {}});
        let needs_its_fields = keep.test.quick("{}", &Map::new(), &anyone) == Some(Verdict::False);
        Some(match keep.reads_everything {
            true => "keep: may read any field, so every object must pass it, an envelope too; name the fields, as in .owner",
            false if !self.has_at && !needs_its_fields => {
                "at: is not set, so an answer that wraps its records in an object is withheld; name the list, or write `at: .`"
            }
            false => return None,
        }.into())
    }

    /// Warns of comparisons of claims or record fields that may be missing. Arguments are checked per tool.
    fn review_comparisons(&self) -> Vec<String> {
        let of_keep = self.keep.iter().flat_map(|keep| unguarded(&keep.test)).map(|paths| ("keep", paths));
        let of_require =
            self.require.iter().flat_map(unguarded).filter(|paths| paths.iter().all(|it| it.root == CALLER));
        let all = of_keep.chain(of_require.map(|paths| ("require", paths)));
        all.map(|(field, paths)| format!("{field}: fails {}", when_missing(paths))).collect()
    }

    fn review_coverage(&self, offered: &Offered<'_>) -> Vec<String> {
        let has_test = self.keep.is_some() || self.require.is_some();
        let covered = offered.tools.iter().filter(|name| has_test && self.covers_tool(name));
        let covered = Vec::from_iter(covered.filter_map(|name| Some((*name, (offered.signature)(name)?))));
        let tools =
            |test: &dyn Fn(&Signature) -> bool| named(covered.iter().filter(|it| test(&it.1)).map(|it| it.0));
        let mut warnings = Vec::new();
        if self.keep.is_some() {
            warnings.extend(tools(&|it| it.writes == Writes::Directly).map(|tools| {
                format!(
                    "keep: refuses {tools}, since it sees no record before the write; have a step read the record \
                     first and put the rule on that connection, or leave the tool out of the rule"
                )
            }));
            warnings.extend(tools(&|it| it.writes == Writes::Unstated).map(|tools| {
                format!("keep: cannot protect a write by {tools}, which has no readOnlyHint to say whether it makes one")
            }));
        }
        if let Some(require) = &self.require {
            let mut names = Vec::from_iter(require.reads().paths.iter().filter_map(argument));
            names.sort_unstable();
            names.dedup();
            for name in names {
                let lacking = tools(&|it| it.arguments.is_some() && it.always_has(name).is_none());
                warnings.extend(lacking.map(|tools| {
                    format!("require: reads the argument {name:?}, which {tools} does not have")
                }));
            }
            for paths in unguarded(require).filter(|paths| paths.iter().any(|it| argument(it).is_some())) {
                let is_optional = |it: &Signature| {
                    paths.iter().filter_map(argument).all(|name| it.always_has(name) == Some(false))
                };
                let refused = tools(&is_optional);
                warnings.extend(refused.map(|it| format!("require: refuses {it} {}", when_missing(paths))));
            }
        }
        warnings.extend((offered.has_prompts && self.restricts_prompts()).then(|| {
            "tools: is not set, so the rule covers prompts too; to leave them out, write tools and resources as [\"*\"]".into()
        }));
        warnings
    }

    fn review_approval(&self, offered: &Offered<'_>) -> Vec<String> {
        let Some(approval) = &self.approval else { return Vec::new() };
        let preview = approval.preview.iter().map(|it| &it.tool);
        let unusable =
            preview.filter(|tool| (offered.signature)(tool).is_none_or(|it| it.writes != Writes::No));
        let unusable = unusable.map(|tool| {
            format!("approval.preview.tool: no read tool is named {tool:?}, so nothing can be approved")
        });
        let covered = offered.tools.iter().copied().filter(|name| self.covers_tool(name));
        let read = approval.exemption.iter().flat_map(|it| &it.reads().paths).filter_map(argument);
        let misread = BTreeSet::from_iter(read).into_iter().filter_map(|name| {
            let lacks = |it: Signature| it.arguments.is_some() && it.always_has(name).is_none();
            let tools = named(covered.clone().filter(|tool| (offered.signature)(tool).is_some_and(lacks)))?;
            Some(format!("approval.when: reads the argument {name:?}, which {tools} does not have"))
        });
        unusable.chain(misread).collect()
    }

    fn restricts_prompts(&self) -> bool {
        self.covers_everything() && (self.require.is_some() || self.keep.is_some() || !self.only.is_empty())
    }
}

impl Signature {
    /// Whether every call has the argument `name`, or `None` if the tool has no such argument.
    fn always_has(&self, name: &str) -> Option<bool> {
        self.arguments.as_ref()?.iter().find(|(known, _)| known == name).map(|(_, always)| *always)
    }
}

/// The operands of each comparison that fails the rule if they are missing, and has no default or null check.
fn unguarded(predicate: &Predicate) -> impl Iterator<Item = &[Path]> {
    let reads = predicate.reads();
    let may_be_missing = |path: &Path| {
        !reads.tested_for_null.contains(path) && (path.root != CALLER || path.member() == Some("claims"))
    };
    reads.comparisons.iter().map(Vec::as_slice).filter(move |paths| paths.iter().all(may_be_missing))
}

fn argument(path: &Path) -> Option<&str> {
    path.member().filter(|_| [ARGS, INPUT].contains(&path.root))
}

fn when_missing(paths: &[Path]) -> String {
    let names = Vec::from_iter(paths.iter().map(Path::to_string)).join(" and ");
    format!("when {names} {} missing; `//` gives a default", if paths.len() == 1 { "is" } else { "are" })
}

fn named<'a>(mut tools: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = Vec::from_iter(tools.by_ref().take(MAX_NAMED)).join(", ");
    match tools.count() {
        0 => Some(first).filter(|it| !it.is_empty()),
        more => Some(format!("{first} (and {more} more)")),
    }
}
