//! A generated type, reached by the name of its definition.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// What the checks do with a type.
pub struct ExactType {
    /// Its derived JSON Schema.
    pub schema: fn() -> Value,
    /// Decodes JSON text into it, and encodes that again.
    pub recode: fn(&str) -> serde_json::Result<Value>,
}

impl ExactType {
    pub fn of<T: JsonSchema + Serialize + DeserializeOwned>() -> Self {
        Self {
            schema: || schemars::schema_for!(T).to_value(),
            recode: |text| serde_json::to_value(serde_json::from_str::<T>(text)?),
        }
    }

    /// Says what goes wrong if `json` does not come back as it was.
    pub fn round_trip(&self, json: &Value) -> Result<(), String> {
        match (self.recode)(&json.to_string()) {
            Ok(again) if again == *json => Ok(()),
            Ok(again) => Err(format!("{json} came back as {again}")),
            Err(error) => Err(format!("{json} was refused: {error}")),
        }
    }
}

/// Defines `find`. An entry is a type, with its definition in brackets if that is named otherwise.
macro_rules! registry {
    ($($edition:literal => $module:ident { $($ty:ident $(($definition:ident))?,)* })*) => {
        pub fn find(edition: &str, definition: &str) -> Option<$crate::exact_type::ExactType> {
            $($(if (edition, definition) == ($edition, [$(stringify!($definition),)? stringify!($ty)][0]) {
                return Some($crate::exact_type::ExactType::of::<mcp_types::$module::$ty>());
            })*)*
            None
        }
    };
}
pub(crate) use registry;
