//! Reads the files of the skills in a folder, and nothing else.

use std::{
    fs::{self, DirEntry, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::{
    SkillError,
    catalog::{Input, InputFile},
    limits::{MOST_BYTES, Tally},
    path::{self, MAIN_FILE},
};

pub(super) fn read(root: &Path) -> Result<Input, SkillError> {
    // A folder that is itself a skill gives its own name to the URIs.
    let mut prefix = String::new();
    if has_main_file(&visible_entries(root)?) {
        let name = match root.file_name() {
            Some(name) => name.to_owned(),
            None => real_path(root)?.file_name().unwrap_or_default().to_owned(),
        };
        prefix = path::segment(&name).map_err(|problem| SkillError::new(root, problem))?;
    }
    let mut reader = Reader::default();
    reader.visit(root, &prefix, None)?;
    Ok(reader.input)
}

#[derive(Default)]
struct Reader {
    input: Input,
    /// Of the outermost skill that is being read, so that reading stops at its limits.
    tally: Tally,
}

impl Reader {
    /// `enclosing` is the real path of the innermost skill around this folder.
    fn visit(
        &mut self,
        folder: &Path,
        folder_path: &str,
        enclosing: Option<&Path>,
    ) -> Result<(), SkillError> {
        let entries = visible_entries(folder)?;
        let own = has_main_file(&entries).then(|| real_path(folder)).transpose()?;
        if enclosing.is_none() {
            self.tally = Tally::default();
        } else if entries.is_empty() {
            self.input.empty_folders.push(folder_path.to_owned());
        }
        let skill = own.as_deref().or(enclosing);

        for entry in entries {
            let origin = entry.path();
            let name = entry.file_name();
            let kind = entry.file_type().map_err(|error| SkillError::new(&origin, error))?;
            let path = || match path::segment(&name) {
                Ok(name) => Ok(path::join(folder_path, &name)),
                Err(problem) => Err(SkillError::new(&origin, problem)),
            };
            if kind.is_dir() {
                self.visit(&origin, &path()?, skill)?;
            } else if let Some(skill) = skill {
                match file_in(skill, &origin) {
                    Ok(real) => self.add_file(&real, &origin, path()?)?,
                    Err(reason) if name == MAIN_FILE => {
                        return Err(SkillError::new(&origin, reason));
                    }
                    Err(reason) => tracing::warn!(path = ?origin, reason, "left out of its skill"),
                }
            } else if name.eq_ignore_ascii_case(MAIN_FILE) {
                return Err(SkillError::misspelled_main_file(&origin));
            } else if kind.is_symlink() && origin.is_dir() {
                tracing::warn!(path = ?origin, "a link to a folder is not searched for skills");
            }
        }
        Ok(())
    }

    fn add_file(&mut self, real: &Path, origin: &Path, path: String) -> Result<(), SkillError> {
        let bytes = read_bounded(real).map_err(|error| SkillError::new(origin, error))?;
        self.tally.add_file(bytes.len()).map_err(|problem| SkillError::new(origin, problem))?;
        self.input.files.push(InputFile { origin: origin.to_owned(), path, bytes: bytes.into() });
        Ok(())
    }
}

/// What a folder holds, in the order of the names.
fn visible_entries(folder: &Path) -> Result<Vec<DirEntry>, SkillError> {
    let listed = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = listed.map_err(|error| SkillError::new(folder, error))?;
    entries.retain(|entry| !path::is_hidden(&entry.file_name()));
    entries.sort_by_cached_key(DirEntry::file_name);
    Ok(entries)
}

/// It goes by the listed names, since some file systems would open `skill.md` as `SKILL.md`.
fn has_main_file(entries: &[DirEntry]) -> bool {
    entries.iter().any(|entry| entry.file_name() == MAIN_FILE)
}

fn real_path(path: &Path) -> Result<PathBuf, SkillError> {
    path.canonicalize().map_err(|error| SkillError::new(path, error))
}

/// Where a file really is, if it is one that this skill may serve.
fn file_in(skill: &Path, file: &Path) -> Result<PathBuf, String> {
    let real = file.canonicalize().map_err(|error| format!("it leads nowhere: {error}"))?;
    let Ok(inside) = real.strip_prefix(skill) else {
        return Err("it is a link that leads out of its skill's folder".into());
    };
    if inside.iter().any(path::is_hidden) {
        return Err("it is a link to a hidden file".into());
    }
    if !real.is_file() {
        return Err("it is neither a plain file nor a link to one".into());
    }
    Ok(real)
}

/// Reads at most one byte more than a whole skill may have.
fn read_bounded(file: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(file)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    Ok(bytes)
}
