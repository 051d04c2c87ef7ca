//! Merges the overrides that match one operation, and applies them to its tool.

use outrigger_crds::{ArgumentOverride, Effect, Location, Tool, ToolOverride};
use outrigger_schema::Schema;

/// `exact` takes precedence, then each of `globs` in order. No override can turn off another's `confirm`.
pub(super) fn merge(exact: Option<&ToolOverride>, globs: &[&ToolOverride]) -> ToolOverride {
    let mut all = exact.cloned().unwrap_or_default();
    let has = |effect: &Effect| globs.iter().any(|glob| glob.effect == Some(*effect));
    all.effect = all.effect.or([Effect::Destructive, Effect::Write, Effect::Read].into_iter().find(has));
    for glob in globs.iter().map(|glob| (*glob).clone()) {
        all.confirm |= glob.confirm;
        all.title = all.title.or(glob.title);
        all.description = all.description.or(glob.description);
        all.content_type = all.content_type.or(glob.content_type);
        all.output_schema = all.output_schema.or(glob.output_schema);
        all.once = all.once.or(glob.once);
        all.timeout = all.timeout.or(glob.timeout);
        all.cache = all.cache.or(glob.cache);
        all.pagination = all.pagination.or(glob.pagination);
        all.meta = all.meta.or(glob.meta);
        match (&mut all.response, glob.response) {
            (Some(own), Some(shared)) => {
                own.transform = own.transform.take().or(shared.transform);
                own.error_when = own.error_when.take().or(shared.error_when);
            }
            (own, shared) => *own = own.take().or(shared),
        }
        for shared in glob.arguments {
            match all.arguments.iter_mut().find(|own| own.name == shared.name) {
                Some(own) => {
                    own.value = own.value.take().or(shared.value);
                    own.default = own.default.take().or(shared.default);
                    own.description = own.description.take().or(shared.description);
                }
                None => all.arguments.push(shared),
            }
        }
    }
    all
}

/// The error is the reason to skip the operation.
pub(crate) fn apply(settings: ToolOverride, mut tool: Tool) -> Result<Tool, String> {
    for argument in settings.arguments {
        adjust(argument, &mut tool)?;
    }
    Ok(Tool {
        name: settings.name.unwrap_or(tool.name),
        title: settings.title,
        description: settings.description.or(tool.description),
        response: settings.response.unwrap_or_default(),
        output_schema: settings.output_schema,
        effect: settings.effect,
        confirm: settings.confirm,
        once: settings.once,
        timeout: settings.timeout,
        cache: settings.cache,
        pagination: settings.pagination,
        meta: settings.meta,
        ..tool
    })
}

fn adjust(settings: ArgumentOverride, tool: &mut Tool) -> Result<(), String> {
    let Some(position) = tool.arguments.iter().position(|it| it.name == settings.name) else { return Ok(()) };
    let argument = &mut tool.arguments[position];
    argument.description = settings.description.or(argument.description.take());
    if let Some(default) = &settings.default {
        let schema = Schema::new(&argument.schema.clone().unwrap_or_default().into(), false);
        if let Some(fault) = schema.faults_of_default(default).into_iter().next() {
            return Err(format!("the default in its override does not fit: {}", fault.of(&settings.name)));
        }
    }
    argument.default = settings.default.or(argument.default.take());
    if settings.value.as_ref().is_none_or(|value| value != "null") {
        argument.value = settings.value.or(argument.value.take());
    } else if argument.default.is_some() {
        argument.value = argument.default.as_ref().map(|default| default.to_string().into());
    } else if argument.required || argument.location == Some(Location::Path) {
        return Err(format!("its override hides {}, which is required; give it a value", settings.name));
    } else {
        // Remove the hidden argument instead of sending null, which would clear a nullable field.
        tool.arguments.remove(position);
    }
    Ok(())
}
