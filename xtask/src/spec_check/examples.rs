//! Check 2: the official examples decode, and encode back to equal JSON.

use anyhow::{Context, Result, ensure};

use crate::{
    Report,
    referee::Referee,
    registry,
    spec::{Spec, entries, read_json},
};

pub fn check(spec: &Spec, referees: &[Referee]) -> Result<Report> {
    let mut faults = Vec::new();
    let mut count = 0;
    for Referee { name: edition, .. } in referees {
        let examples = spec.folder.join("schema").join(edition).join("examples");
        // Only the newer revisions come with examples.
        if !examples.exists() {
            continue;
        }
        for folder in entries(&examples)? {
            let definition = folder.file_name().unwrap_or_default().to_string_lossy();
            let ty = registry::find(edition, &definition)
                .with_context(|| format!("no type for {folder:?}"))?;
            for file in entries(&folder)? {
                count += 1;
                let fault = ty.round_trip(&read_json(&file)?).err();
                faults.extend(fault.map(|fault| format!("{file:?}: {fault}")));
            }
        }
    }
    ensure!(count > 0, "no examples in {:?}", spec.folder);
    Ok(Report { summary: format!("{count} official examples round-tripped"), faults })
}
