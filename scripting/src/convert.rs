//! Between a script's values and the Rust types that the vocabulary is written in.

use std::any::Any;
use std::rc::Rc;

use serde_json::Value as Json;

use crate::play::Play;
use crate::value::{Handle, Value};

/// Something that stays on the stage, and that a script has a handle to.
pub trait Thing: Any {
    const KIND: &'static str;
}

/// Has a name in the list of functions.
pub trait Named {
    /// Whether a function that takes this first is shown as its method.
    const HAS_METHODS: bool = false;
    const IS_OPTIONAL: bool = false;

    fn name() -> String;
}

pub trait Argument: Named + Sized {
    /// Nothing, if the value is of another kind.
    fn from_script(value: &Value, play: &Play) -> Option<Self>;
}

pub trait Returned: Named {
    fn for_script(self, play: &Play) -> Value;
}

/// Rhai's blob. As an argument it may also be given as text.
pub struct Bytes(pub Vec<u8>);

/// The body of a message: text or bytes as they are, and anything else as JSON.
pub struct Body(pub Vec<u8>);

macro_rules! named {
    ($($type:ty: $name:literal),*) => {$(
        impl Named for $type {
            fn name() -> String {
                $name.into()
            }
        }
    )*};
}

named!((): "", bool: "bool", usize: "number", String: "text", Bytes: "bytes", Body: "data", Json: "data");

impl<T: Thing> Named for T {
    const HAS_METHODS: bool = true;

    fn name() -> String {
        T::KIND.into()
    }
}

impl<T: Thing> Named for Rc<T> {
    const HAS_METHODS: bool = true;

    fn name() -> String {
        T::KIND.into()
    }
}

impl<T: Named> Named for Vec<T> {
    fn name() -> String {
        format!("list of {}", T::name())
    }
}

impl<T: Named> Named for Option<T> {
    const IS_OPTIONAL: bool = true;

    fn name() -> String {
        T::name()
    }
}

impl Argument for bool {
    fn from_script(value: &Value, _: &Play) -> Option<Self> {
        if let Value::Bool(it) = value { Some(*it) } else { None }
    }
}

impl Argument for usize {
    fn from_script(value: &Value, _: &Play) -> Option<Self> {
        if let Value::Number(it) = value { Self::try_from(*it).ok() } else { None }
    }
}

impl Argument for String {
    fn from_script(value: &Value, _: &Play) -> Option<Self> {
        if let Value::Text(it) = value { Some(it.clone()) } else { None }
    }
}

impl Argument for Bytes {
    fn from_script(value: &Value, _: &Play) -> Option<Self> {
        match value {
            Value::Bytes(bytes) => Some(Self(bytes.clone())),
            Value::Text(text) => Some(Self(text.clone().into())),
            _ => None,
        }
    }
}

impl Argument for Body {
    fn from_script(value: &Value, play: &Play) -> Option<Self> {
        let as_it_is = Bytes::from_script(value, play).map(|bytes| bytes.0);
        as_it_is.or_else(|| Some(value.to_json()?.to_string().into())).map(Self)
    }
}

impl Argument for Json {
    fn from_script(value: &Value, _: &Play) -> Option<Self> {
        value.to_json()
    }
}

impl<T: Thing> Argument for Rc<T> {
    fn from_script(value: &Value, play: &Play) -> Option<Self> {
        if let Value::Handle(handle) = value { play.get(handle.index) } else { None }
    }
}

impl<T: Argument> Argument for Vec<T> {
    fn from_script(value: &Value, play: &Play) -> Option<Self> {
        let Value::List(items) = value else { return None };
        items.iter().map(|item| T::from_script(item, play)).collect()
    }
}

impl<T: Argument> Argument for Option<T> {
    fn from_script(value: &Value, play: &Play) -> Option<Self> {
        if *value == Value::Nothing { Some(None) } else { T::from_script(value, play).map(Some) }
    }
}

impl Returned for () {
    fn for_script(self, _: &Play) -> Value {
        Value::Nothing
    }
}

impl Returned for bool {
    fn for_script(self, _: &Play) -> Value {
        Value::Bool(self)
    }
}

impl Returned for usize {
    fn for_script(self, _: &Play) -> Value {
        Value::Number(self.try_into().unwrap_or(i64::MAX))
    }
}

impl Returned for String {
    fn for_script(self, _: &Play) -> Value {
        Value::Text(self)
    }
}

impl Returned for Bytes {
    fn for_script(self, _: &Play) -> Value {
        Value::Bytes(self.0)
    }
}

impl Returned for Json {
    fn for_script(self, _: &Play) -> Value {
        Value::from_json(&self)
    }
}

impl<T: Thing> Returned for T {
    fn for_script(self, play: &Play) -> Value {
        Rc::new(self).for_script(play)
    }
}

impl<T: Thing> Returned for Rc<T> {
    fn for_script(self, play: &Play) -> Value {
        Value::Handle(Handle { kind: T::KIND.into(), index: play.keep(self) })
    }
}

impl<T: Returned> Returned for Vec<T> {
    fn for_script(self, play: &Play) -> Value {
        Value::List(self.into_iter().map(|item| item.for_script(play)).collect())
    }
}

impl<T: Returned> Returned for Option<T> {
    fn for_script(self, play: &Play) -> Value {
        self.map_or(Value::Nothing, |it| it.for_script(play))
    }
}
