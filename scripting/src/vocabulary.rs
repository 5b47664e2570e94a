//! The functions that a script can call. Each is written once, and gives both its behaviour and its documentation.

use futures_util::future::LocalBoxFuture;

use crate::convert::Named;
use crate::mistake::{Played, mistake};
use crate::play::Play;
use crate::value::Value;

/// Nothing, if the arguments are not of the kinds that the function takes.
type Body<Stage> = for<'a> fn(&'a Stage, &'a Play, &[Value]) -> Option<LocalBoxFuture<'a, Played<Value>>>;

pub struct Function<Stage> {
    pub name: &'static str,
    pub about: &'static str,
    pub parameters: Vec<Parameter>,
    /// The name is empty if it returns nothing.
    pub returns: Parameter,
    pub body: Body<Stage>,
}

pub struct Parameter {
    name: &'static str,
    kind: String,
    has_methods: bool,
    is_optional: bool,
}

impl Parameter {
    pub fn of<T: Named>(name: &'static str) -> Self {
        Self { name, kind: T::name(), has_methods: T::HAS_METHODS, is_optional: T::IS_OPTIONAL }
    }

    fn shown(&self) -> String {
        let Self { name, kind, .. } = self;
        let name = format!("{name}{}", if self.is_optional { "?" } else { "" });
        if self.name == kind { name } else { format!("{name}: {kind}") }
    }
}

/// Declares `fn $list() -> Vec<Function>`. A body may await, and gives a `Played` of its return type.
macro_rules! functions {
    (
        $visibility:vis fn $list:ident $(<$generic:ident $(: $bound:path)?>)? ($stage:ident: $Stage:ty, $play:ident);
        $($(#[doc = $about:literal])+ fn $name:ident($($parameter:ident: $Type:ty),*) -> $Returns:ty $body:block)+
    ) => {
        $visibility fn $list $(<$generic $(: $bound)?>)? () -> Vec<$crate::vocabulary::Function<$Stage>> {
            vec![$($crate::vocabulary::Function::<$Stage> {
                name: stringify!($name),
                about: concat!($($about),+),
                parameters: vec![$($crate::vocabulary::Parameter::of::<$Type>(stringify!($parameter))),*],
                returns: $crate::vocabulary::Parameter::of::<$Returns>(""),
                body: |$stage, $play, arguments| {
                    let (mut arguments, _) = (arguments.iter(), $stage);
                    $(let $parameter = <$Type as $crate::convert::Argument>::from_script(
                        arguments.next().unwrap_or(&$crate::value::Value::Nothing),
                        $play,
                    )?;)*
                    if arguments.next().is_some() {
                        return None;
                    }
                    Some(Box::pin(async move {
                        let returned: $crate::mistake::Played<$Returns> = async { $body }.await;
                        Ok($crate::convert::Returned::for_script(returned?, $play))
                    }))
                },
            }),+]
        }
    };
}

pub(crate) use functions;

impl<Stage> Function<Stage> {
    /// As in `client.write(text) -> op`.
    pub fn signature(&self) -> String {
        let (receiver, rest) = match &self.parameters[..] {
            [first, rest @ ..] if first.has_methods => (format!("{}.", first.kind), rest),
            all => (String::new(), all),
        };
        let rest = Vec::from_iter(rest.iter().map(Parameter::shown)).join(", ");
        let returns = match &self.returns {
            Parameter { kind, .. } if kind.is_empty() => String::new(),
            Parameter { kind, is_optional: true, .. } => format!(" -> {kind} or ()"),
            Parameter { kind, .. } => format!(" -> {kind}"),
        };
        format!("{receiver}{}({rest}){returns}", self.name)
    }
}

/// Whether a function of this name states what must hold.
pub fn is_an_expectation(name: &str) -> bool {
    name.contains("must_") || ["expect", "demanded", "forbidden"].contains(&name)
}

/// Calls the function of this name that takes these arguments.
pub async fn call<Stage>(
    functions: &[Function<Stage>],
    stage: &Stage,
    play: &Play,
    name: &str,
    arguments: &[Value],
) -> Played<Value> {
    let namesakes = || functions.iter().filter(|function| function.name == name);
    if let Some(running) = namesakes().find_map(|function| (function.body)(stage, play, arguments)) {
        return running.await;
    }
    let given = Vec::from_iter(arguments.iter().map(Value::kind)).join(", ");
    let forms = Vec::from_iter(namesakes().map(|function| format!("`{}`", function.signature())));
    mistake(format!("`{name}` was given ({given}); write {}", forms.join(" or ")))
}

/// The functions as a Markdown table.
pub fn table<Stage>(functions: &[Function<Stage>]) -> String {
    let rows = functions.iter().map(|it| format!("| `{}` | {} |\n", it.signature(), it.about.trim()));
    format!("| function | what it does |\n|---|---|\n{}", String::from_iter(rows))
}
