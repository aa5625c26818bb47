//! One generic struct for serde_derive to expand.
use serde_derive::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Measurement<Unit, Label> {
    pub label: Label,
    pub samples: Vec<Unit>,
    #[serde(default)]
    pub note: Option<String>,
    #[serde(rename = "n")]
    pub repetitions: u32,
}
