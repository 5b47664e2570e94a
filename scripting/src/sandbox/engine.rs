//! Inside the script's process: Rhai, with each function of the vocabulary passed on to the stage.

use std::any::TypeId;
use std::io::{self, Write};
use std::process::ExitCode;

use rhai::{Array, Blob, Dynamic, Engine, EvalAltResult, Map, NativeCallContext, OptimizationLevel};
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::de::DeserializeOwned;

use super::complaints::complaint;
use super::messages::{GREETING, Job, Said, VARIABLE};
use crate::limits;
use crate::value::{Handle, Value};

/// More than any function takes, so that the stage is the one to say what is wrong with a call.
const ARGUMENTS: usize = 6;

type Evaluated<T> = Result<T, Box<EvalAltResult>>;

/// Runs a script and gives the exit status, if that is what this process was started for.
pub fn serve_if_asked() -> Option<ExitCode> {
    std::env::var_os(VARIABLE)?;
    Some(serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn serve() -> io::Result<()> {
    give_up_rights();
    writeln!(io::stdout(), "\n{GREETING}")?;
    let job: Job = hear()?;
    let engine = engine(&job.functions);
    say(&engine.run(&job.source).map_or_else(|error| complaint(&error, &job, &engine), |()| Said::Done))
}

/// With no descriptor to be had, not even a flaw in the engine could open a file or a socket.
fn give_up_rights() {
    for (resource, limit, margin) in [
        (Resource::Nofile, 0, 0),
        (Resource::Nproc, 0, 0),
        (Resource::Core, 0, 0),
        (Resource::Data, limits::MEMORY_BYTES, 0),
        // The first limit sends a signal that tells the cause, and the second kills.
        (Resource::Cpu, limits::CPU_SECONDS, 1),
    ] {
        // This fails where the user's own limit is lower already.
        let _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit + margin) });
    }
}

fn engine(functions: &[String]) -> Engine {
    let mut engine = Engine::new();
    engine
        .set_optimization_level(OptimizationLevel::None)
        .set_strict_variables(true)
        .set_fail_on_invalid_map_property(true)
        .set_max_operations(limits::STEPS)
        .set_max_call_levels(limits::DEPTH)
        .set_max_expr_depths(2 * limits::DEPTH, 2 * limits::DEPTH)
        .set_max_string_size(limits::TEXT_BYTES)
        .set_max_array_size(limits::ITEMS)
        .set_max_map_size(limits::ITEMS)
        .disable_symbol("eval")
        .on_print(|text| drop(ask("note", vec![Value::Text(text.into())], None)))
        .on_debug(|text, _, _| drop(ask("note", vec![Value::Text(text.into())], None)))
        .register_type_with_name::<Handle>("handle")
        .register_fn("sleep", |_: i64| no_sleep())
        .register_fn("sleep", |_: f64| no_sleep());
    for function in functions {
        let forward = || {
            let function = function.clone();
            move |context: NativeCallContext, arguments: &mut [&mut Dynamic]| {
                let arguments = arguments.iter().map(|argument| exported(argument, limits::DEPTH));
                ask(&function, arguments.collect::<Evaluated<_>>()?, context.call_position().line())
            }
        };
        for count in 0..=ARGUMENTS {
            engine.register_raw_fn(function, vec![TypeId::of::<Dynamic>(); count], forward());
        }
        // Rhai reads `alice.key` through a function of this name.
        engine.register_raw_fn(format!("get${function}"), [TypeId::of::<Handle>()], forward());
    }
    engine
}

fn no_sleep() -> Evaluated<()> {
    Err("there is no `sleep`: each function waits for what it needs".into())
}

fn ask(function: &str, arguments: Vec<Value>, line: Option<usize>) -> Evaluated<Dynamic> {
    let answer = say(&Said::Call { function: function.into(), arguments, line }).and_then(|()| hear());
    // The stage has gone. This is an error that a script cannot catch.
    answer.map(imported).map_err(|error| EvalAltResult::ErrorSystem(String::new(), error.into()).into())
}

fn say(said: &Said) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(said)?)
}

fn hear<T: DeserializeOwned>() -> io::Result<T> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

fn exported(value: &Dynamic, depth: usize) -> Evaluated<Value> {
    let depth = depth.checked_sub(1).ok_or("a value is nested too deeply")?;
    let value = value.flatten_clone();
    Ok(if value.is_unit() {
        Value::Nothing
    } else if value.is_bool() {
        Value::Bool(value.cast())
    } else if value.is_int() {
        Value::Number(value.cast())
    } else if value.is_float() {
        Value::Fraction(value.cast())
    } else if value.is_string() || value.is_char() {
        Value::Text(value.to_string())
    } else if value.is_blob() {
        Value::Bytes(value.cast::<Blob>())
    } else if value.is_array() {
        Value::List(value.cast::<Array>().iter().map(|item| exported(item, depth)).collect::<Evaluated<_>>()?)
    } else if value.is_map() {
        let members = value.cast::<Map>().into_iter().map(|(k, v)| Ok((k.into(), exported(&v, depth)?)));
        Value::Map(members.collect::<Evaluated<_>>()?)
    } else {
        Value::Handle(value.try_cast().ok_or("the stage takes no closure and no range")?)
    })
}

fn imported(value: Value) -> Dynamic {
    match value {
        Value::Nothing => Dynamic::UNIT,
        Value::Bool(it) => it.into(),
        Value::Number(it) => it.into(),
        Value::Fraction(it) => it.into(),
        Value::Text(it) => it.into(),
        Value::Bytes(it) => Dynamic::from_blob(it),
        Value::List(items) => Dynamic::from_array(items.into_iter().map(imported).collect()),
        Value::Map(members) => {
            Dynamic::from_map(members.into_iter().map(|(k, v)| (k.into(), imported(v))).collect())
        }
        Value::Handle(it) => Dynamic::from(it),
    }
}
