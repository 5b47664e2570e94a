//! A run that tested nothing, or lost its output, never looks like a pass.

use crate::common::{Finished, Sandbox};
use crate::{SERVER, assert_ends, faulty, read, sealcheck, sound};

#[test]
fn only_a_run_with_no_config_file_tests_the_reference_and_it_says_so_last() {
    let sandbox = Sandbox::new();
    let bare = sealcheck(&sandbox, "run --only NS-01 --quick", &[]);
    assert_eq!(bare.status, Some(0));
    assert!(bare.stdout.lines().last().unwrap().contains("sealcheck's own reference"), "{}", bare.stdout);

    sandbox.write("sealcheck.toml", "strict = true\n");
    for command in ["run --only NS-01", "doctor"] {
        assert_ends(&sealcheck(&sandbox, command, &[]), 2, "sealcheck.toml names no target");
    }
}

#[test]
fn one_shard_of_three_is_no_pass() {
    let sandbox = Sandbox::new();
    assert_ends(&sandbox.run(SERVER, &sound(), &["--quick", "--only", "NS-01", "--shard", "1/3"]).0, 0, "");
    assert_ends(&sealcheck(&sandbox, "report out --out merged", &[]), 2, "Shard 2/3 is missing");
    assert!(!sandbox.report("merged").complete);
}

#[test]
fn an_earlier_pass_is_not_left_after_an_error() {
    let sandbox = Sandbox::new();
    sandbox.run(SERVER, &sound(), &["--quick", "--only", "NS-01"]);
    sandbox.write("broken.toml", "out = 'again'\nstrict = yes\n");
    for command in [
        "run --out again --frobnicate",
        "run --out=again --only XS-01",
        "run --out again --binding absent.toml",
        "run --out again --write-baseline absent/known.toml",
        "run --config broken.toml",
        "report absent --out again",
    ] {
        assert_ends(&sealcheck(&sandbox, "report out --out again", &[]), 0, "");
        assert_ends(&sealcheck(&sandbox, command, &[]), 2, "error");
        assert_eq!(sandbox.path("again").read_dir().unwrap().count(), 0, "{command}");
    }
    assert_ends(&sealcheck(&sandbox, "report out --out out --baseline absent.toml", &[]), 2, "error");
    assert!(sandbox.path("out/report.json").exists(), "the command's own input was removed");
}

#[test]
#[cfg(target_os = "linux")]
fn lost_output_exits_with_2_unless_the_reader_left() {
    let sandbox = Sandbox::new();
    let shell = |line| Finished::of(&mut sandbox.shell(line));
    for line in ["sealcheck list > /dev/full", "sealcheck --help > /dev/full"] {
        assert_ends(&shell(line), 2, "cannot write to standard output");
    }
    assert_eq!(shell("sealcheck explain nothing 2> /dev/full").status, Some(2));
    assert_ends(&shell("(sealcheck list; echo status $? >&2) | true"), 0, "status 0");
}

#[test]
fn a_report_of_many_small_values_is_refused_and_so_are_many_reports() {
    let sandbox = Sandbox::new();
    sandbox.run(SERVER, &faulty(), &["--quick", "--only", "NS-07"]);
    let with_empty_lines = |lines: usize| {
        let stderr = format!(r#""stderr": [{}""], "transcript": ["#, r#""","#.repeat(lines));
        sandbox.write(
            "large.json",
            read(&sandbox, "out/report.json").replacen(r#""transcript": ["#, &stderr, 1),
        );
    };
    with_empty_lines(1 << 20);
    assert_ends(&sealcheck(&sandbox, "report large.json", &[]), 2, "more than the limit of 1048576 values");
    with_empty_lines(1 << 19);
    assert_ends(&sealcheck(&sandbox, "report large.json large.json", &[]), 2, "with the reports before it");
}
