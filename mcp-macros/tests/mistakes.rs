//! What the compiler says about each file in `mistakes/`. `TRYBUILD=overwrite` records it anew.

use std::fs;

#[test]
fn each_mistake_gives_its_recorded_message() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}

/// Each `main` uses the faulty function, so one that was not emitted would be a second message.
#[test]
fn each_record_is_one_message_on_the_users_token() {
    let files = fs::read_dir("tests/mistakes").unwrap().map(|entry| entry.unwrap().path());
    for case in files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let record = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let is_message = |line: &&str| line.starts_with("error") || line.starts_with("warning");
        assert_eq!(record.lines().filter(is_message).count(), 1, "{record}");
        let place = record.lines().find(|line| line.contains("-->")).unwrap();
        assert!(place.contains(case.file_name().unwrap().to_str().unwrap()), "{record}");
        // These differ with the installed components, and with a dependency's version or features.
        for unstable in ["$RUST", "$CARGO", "other types implement"] {
            assert!(!record.contains(unstable), "{record}");
        }
    }
}
