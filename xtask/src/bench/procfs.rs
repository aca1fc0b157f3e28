//! What Linux tells about a process and the machine.

use std::fs::read_to_string;
use std::ops::Range;

use anyhow::{Context, Result};

/// `USER_HZ`, which is part of the kernel's stable interface.
const TICKS_PER_SECOND: f64 = 100.0;

/// The user and system time of all threads of a process, in seconds.
pub fn cpu_seconds(process: u32) -> Result<f64> {
    sum_of_times(&read_to_string(format!("/proc/{process}/stat"))?, 14..16)
}

/// The user and system time of our children that have ended, in seconds.
pub fn children_cpu_seconds() -> Result<f64> {
    sum_of_times(&read_to_string("/proc/self/stat")?, 16..18)
}

/// `fields` are numbered as in proc_pid_stat(5).
fn sum_of_times(stat: &str, fields: Range<usize>) -> Result<f64> {
    // Field 2 is the program's name, which may hold spaces and parentheses.
    let (_, from_third) = stat.rsplit_once(") ").context("an unknown stat format")?;
    let ticks = from_third.split(' ').skip(fields.start - 3);
    let ticks = ticks.take(fields.len()).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

/// The resident memory of a process now, in KiB.
pub fn resident_kib(process: u32) -> Result<f64> {
    kib(&format!("/proc/{process}/smaps_rollup"), "Rss")
}

/// The most resident memory that a process has had, in KiB.
pub fn peak_kib(process: u32) -> Result<f64> {
    kib(&format!("/proc/{process}/status"), "VmHWM")
}

/// The processor, its cores and the memory, in words.
pub fn machine() -> Result<String> {
    let model = field("/proc/cpuinfo", "model name")?;
    let cores = read_to_string("/proc/cpuinfo")?.matches("model name").count();
    let memory = kib("/proc/meminfo", "MemTotal")? / f64::from(1 << 20);
    Ok(format!("{model}, {cores} cores, {memory:.0} GiB, Linux"))
}

fn kib(file: &str, name: &str) -> Result<f64> {
    Ok(field(file, name)?.trim_end_matches(" kB").parse()?)
}

fn field(file: &str, name: &str) -> Result<String> {
    let text = read_to_string(file)?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let found = fields.find(|(key, _)| key.trim() == name);
    let (_, value) = found.with_context(|| format!("{file} has no {name}"))?;
    Ok(value.trim().to_owned())
}

#[test]
fn times_are_found_behind_any_program_name() {
    let stat = "7 (a) b) S 1 7 7 0 -1 4194304 90 0 0 0 150 25 300 7 20 0 1";
    assert_eq!(sum_of_times(stat, 14..16).unwrap(), 1.75);
    assert_eq!(sum_of_times(stat, 16..18).unwrap(), 3.07);
}
