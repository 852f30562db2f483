//! JSON Schemas of the YAML files, for editors.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::{Settings, Spec};
use crate::cuda::Compat;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum SchemaOf {
    Package,
    Overlay,
    Compat,
}

impl SchemaOf {
    /// Returns the path at which a project keeps this schema.
    pub fn path(self) -> String {
        format!("specs/{self:?}.schema.json").to_lowercase()
    }

    pub fn text(self) -> String {
        let generator = SchemaSettings::draft07()
            .with_transform(RecursiveTransform(loosen))
            .into_generator();
        let mut schema = match self {
            Self::Package => generator.into_root_schema_for::<Spec>(),
            Self::Overlay => generator.into_root_schema_for::<Settings>(),
            Self::Compat => generator.into_root_schema_for::<Compat>(),
        };
        if let Some(Value::Object(definitions)) = schema.get_mut("definitions") {
            for (name, definition) in definitions
                .iter_mut()
                .filter(|(_, definition)| definition["type"] == "object")
            {
                let short_form = name.ends_with("OrText").then_some("string");
                definition["type"] = ["object", "null"].into_iter().chain(short_form).collect();
            }
        }
        if let Some(required) = schema.remove("required") {
            schema.insert("if".to_owned(), json!({"required": ["extends"]}));
            schema.insert("else".to_owned(), json!({"required": required}));
        }
        format!("{:#}\n", schema.as_value())
    }
}

/// Makes the schema allow one value in place of a list, because the reader of specs allows that too.
fn loosen(schema: &mut Schema) {
    schema.remove("default");
    let is_list = schema
        .get("type")
        .is_some_and(|kind| kind == "array" || kind[0] == "array");
    if let Some(item) = schema.get("items").filter(|_| is_list).cloned() {
        schema.remove("type");
        schema.insert(
            "anyOf".to_owned(),
            json!([{"type": ["null", "array"]}, item]),
        );
    }
}
