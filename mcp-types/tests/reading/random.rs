//! Random JSON text, written in every way that the grammar allows.

use fastrand::Rng;

pub fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

pub fn string(random: &mut Rng) -> String {
    const PIECES: [&str; 14] = [
        "a",
        "key",
        " ",
        "é",
        "😀",
        "\u{7f}",
        "\u{2028}",
        r"\n",
        r"\\",
        r#"\""#,
        r"\/",
        r"\u0000",
        r"\u00E9",
        r"\ud83d\ude00",
    ];
    // Long strings, with and without escapes, take other paths than short ones.
    let (pieces, most) = [(&PIECES[..], 4), (&PIECES, 60), (&PIECES[..5], 60)][random.usize(..3)];
    let inside: String = (0..random.usize(..most)).map(|_| pick(random, pieces)).collect();
    format!("\"{inside}\"")
}

fn number(random: &mut Rng) -> String {
    let (sign, whole) = (pick(random, &["", "-"]), random.u128(..) >> random.u32(..128));
    let rest = pick(random, &["", "", "", ".0", ".25", "e3", "E-2", ".5e+10"]);
    format!("{sign}{whole}{rest}")
}

pub fn json(random: &mut Rng, depth: usize) -> String {
    let value = match random.usize(..if depth == 0 { 3 } else { 6 }) {
        0 => pick(random, &["null", "true", "false", "0", "[ ]", "{ }"]).into(),
        1 => number(random),
        2 => string(random),
        3 => {
            let items = (0..random.usize(..6)).map(|_| json(random, depth - 1));
            format!("[{}]", Vec::from_iter(items).join(","))
        }
        _ => {
            let members = (0..random.usize(..6))
                .map(|_| format!("{}:{}", string(random), json(random, depth - 1)));
            format!("{{{}}}", Vec::from_iter(members).join(","))
        }
    };
    let spaces = ["", "", "", " ", "\t", "\r\n"];
    format!("{}{value}{}", pick(random, &spaces), pick(random, &spaces))
}

/// The text with a small mistake, which may happen to be none.
pub fn damaged(random: &mut Rng, text: &str) -> Vec<u8> {
    const BYTES: &[u8] = b"\"\\,:[]{}-+.0eEuNIntf \n\x0c\x00\x1f\x80\xc3\xff";
    let mut bytes = text.as_bytes().to_vec();
    let (at, byte) = (random.usize(..bytes.len()), BYTES[random.usize(..BYTES.len())]);
    match random.u8(..4) {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, byte),
        2 => drop(bytes.remove(at)),
        _ => bytes[at] = byte,
    }
    bytes
}
