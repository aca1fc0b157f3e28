//! Check 3: random instances round-trip, and are refused once a required field is taken out.

use serde_json::{Value, json};

use crate::{Report, instances::Instance, referee::Referee};

const INSTANCES_PER_DEFINITION: u64 = 40;

pub fn check(referees: &[Referee]) -> Report {
    let mut faults = Vec::new();
    let [mut instances, mut refused, mut still_valid] = [0; 3];
    for referee in referees {
        let mut definitions = referee.definitions.clone();
        // The prose fixes this value, and decoders go by it. The schema allows any string.
        for (name, schema) in &mut definitions {
            if let Some(result_type) = schema.pointer_mut("/properties/resultType") {
                let value =
                    if name == "InputRequiredResult" { "input_required" } else { "complete" };
                *result_type = json!({ "const": value });
            }
        }
        for (name, ty) in referee.typed() {
            let mut blame = |fault| faults.push(format!("{} {name}: {fault}", referee.name));
            for seed in 0..INSTANCES_PER_DEFINITION {
                let Instance { json, required } =
                    Instance::random(&definitions[name], &definitions, seed);
                instances += 1;
                if let Err(fault) =
                    referee.validate(name, &json).and_then(|()| ty.round_trip(&json))
                {
                    blame(fault);
                }
                for (object, key) in required {
                    let less = without(&json, &object, &key);
                    if referee.validate(name, &less).is_ok() {
                        still_valid += 1;
                    } else if (ty.recode)(&less.to_string()).is_err() {
                        refused += 1;
                    } else {
                        blame(format!("accepted without {object}/{key}: {less}"));
                    }
                }
            }
        }
    }
    let summary = format!(
        "{instances} random instances round-tripped, and {refused} refused for a missing field \
         ({still_valid} more became another member of a union)"
    );
    Report { summary, faults }
}

fn without(json: &Value, object: &str, key: &str) -> Value {
    let mut json = json.clone();
    if let Some(Value::Object(members)) = json.pointer_mut(object) {
        members.remove(key);
    }
    json
}
