//! The user's files and servers.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use sealcheck_reports::Role;

use crate::common::{Finished, Running, Sandbox, quote, reference, wait_until};
use crate::{SERVER, assert_ends, faulty, read, sealcheck, sound};

#[test]
fn a_file_that_only_looks_like_ours_is_kept() {
    let sandbox = Sandbox::new();
    for (name, text, command) in [
        (
            "report.json",
            r#"{"format": 1, "version": "3", "seed": "9", "cases": []}"#,
            "run --only NS-01 --out .",
        ),
        ("schema.json", r#"{"title": "Orders"}"#, "vectors --out ."),
    ] {
        sandbox.write(name, text);
        assert_ends(&sealcheck(&sandbox, command, &[]), 2, "did not write");
        assert_eq!(read(&sandbox, name), text);
    }
}

#[test]
fn exported_vectors_are_replaced_until_the_user_adds_one() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        assert_ends(&sealcheck(&sandbox, "vectors --out v", &[]), 0, "v/notebook-entries.json");
    }
    let extended = read(&sandbox, "v/notebook-entries.json").replacen(
        r#""vectors": ["#,
        r#""vectors": [{"id": "mine"},"#,
        1,
    );
    sandbox.write("v/notebook-entries.json", &extended);
    assert_ends(&sealcheck(&sandbox, "vectors --out v", &[]), 2, "did not write v/notebook-entries.json");
    assert_eq!(read(&sandbox, "v/notebook-entries.json"), extended);
}

#[test]
fn an_edited_finding_outlives_later_runs() {
    let sandbox = Sandbox::new();
    let run = |server: &str| sandbox.run(SERVER, server, &["--only", "NS-07", "--quick"]).0;
    run(&faulty());
    let edited = read(&sandbox, "out/findings/NS-07.md") + "\nThis began with the new index.\n";
    sandbox.write("out/findings/NS-07.md", &edited);

    assert_ends(&run(&sound()), 0, "");
    assert_eq!(read(&sandbox, "out/findings/NS-07.md"), edited);
    assert!(!sandbox.path("out/findings/NS-07.json").exists());

    assert_ends(&run(&faulty()), 1, "kept as out/findings/NS-07.kept-1.md");
    assert_eq!(read(&sandbox, "out/findings/NS-07.kept-1.md"), edited);
    assert!(!read(&sandbox, "out/findings/NS-07.md").contains("the new index"));
}

#[test]
fn writing_a_baseline_keeps_hardenings_reasons_and_comments() {
    let sandbox = Sandbox::new();
    let (_, mut report) = sandbox.run(SERVER, &faulty(), &["--only", "NS-07", "--quick"]);
    let failed = report.cases.iter().find(|case| case.verdict.is_breach()).unwrap().clone();
    let hardening = report.requirements.iter().find(|it| it.level.name() == "hardening").unwrap().id.clone();
    let mut warned = failed.clone();
    (warned.id, warned.requirement) = ("notebook/server/soft".into(), hardening.clone());
    warned.verdict = sealcheck_reports::Verdict::Warn;
    report.cases.push(warned);
    sandbox.write("saved.json", report.to_json());
    let own = format!(
        "# Ours.\nformat = 1\n\n# Ask first.\n[[known]]\ncase = 'notebook/server/soft'\nrequirement = '{hardening}'\n\
         reason = 'The proxy does it.' # Since May.\n"
    );
    sandbox.write("known.toml", &own);

    assert_ends(&sealcheck(&sandbox, "report saved.json --write-baseline known.toml", &[]), 1, "Wrote");
    let written = read(&sandbox, "known.toml");
    assert!(written.starts_with(&own) && written.contains(&failed.id), "{written}");
    assert_ends(
        &sealcheck(&sandbox, "report saved.json --baseline known.toml", &[]),
        0,
        "The proxy does it.",
    );
}

#[test]
fn the_umask_holds_for_our_files_and_is_loosened_for_an_adapter_alone() {
    let sandbox = Sandbox::new();
    let script = format!("umask > adapter-umask; exec {}", reference(Role::NotebookClient, ""));
    let run = format!(
        "umask 077; exec sealcheck run --only NC-13 --quick --out out --write-baseline known.toml --notebook-client {}",
        quote(&format!("sh -c {}", quote(&script)))
    );
    assert_ends(&Finished::of(&mut sandbox.shell(&run)), 0, "");
    for name in ["out", "out/report.json", "out/report.html", "known.toml"] {
        assert_eq!(sandbox.path(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
    assert_eq!(read(&sandbox, "adapter-umask").trim(), "0022");
}

#[test]
fn what_the_config_file_says_of_its_server_reaches_no_other() {
    let sandbox = Sandbox::new();
    let start = || Running::start(sandbox.command(&["reference", "notebook-server"]));
    let servers = [start(), start()];
    let [own, other] = servers.each_ref().map(|server| format!("{}/stray-agents", server.origin));
    let plan = |url: &str, flags: &str| {
        sealcheck(&sandbox, &format!("run --dry-run --notebook-server §{flags}"), &[url])
    };
    let (budgeted, lifted) = (plan(&other, "").stdout, plan(&own, " --disposable").stdout);
    assert_ne!(budgeted, lifted.replace(&own, &other));

    sandbox.write("sealcheck.toml", format!("notebook-server = '{own}/'\ndisposable = true\n"));
    assert_eq!(plan(&own, "").stdout, lifted);
    assert_eq!(plan(&other, "").stdout, budgeted);
    assert_ends(&plan(&other, ""), 0, "`disposable` in the config file is left out");

    let controls =
        "notebook-reset = 'touch reset'\nnotebook-restart = 'touch restarted'\nnotebook-clock = 'clock'";
    sandbox.write("sealcheck.toml", format!("notebook-server = '{own}'\n{controls}\n"));
    for target in [&other, &sound()] {
        let finished = sealcheck(&sandbox, "run --only NS-01 --notebook-server §", &[target]);
        assert_ends(&finished, 0, "`notebook-reset` in the config file is left out");
    }
    assert!(["reset", "restarted", "clock"].iter().all(|name| !sandbox.path(name).exists()));

    let elsewhere = sealcheck(&sandbox, "run --dry-run --disposable --handshake-server §", &[&other]);
    assert_ends(&elsewhere, 2, "would also reach the notebook-server");
}

#[test]
fn controls_need_a_server_that_has_use_for_them() {
    let sandbox = Sandbox::new();
    assert_ends(&sealcheck(&sandbox, "run --notebook-reset §", &["touch ran"]), 2, "add --notebook-server");
    let launched =
        sealcheck(&sandbox, "run --notebook-server § --notebook-restart §", &[&sound(), "touch ran"]);
    assert_ends(&launched, 2, "are for a URL");
    assert!(!sandbox.path("ran").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn targets_and_folders_do_not_outlive_a_killed_run() {
    let sandbox = Sandbox::new();
    let server = "sh -c 'setsid sleep 600 & echo $$ $! > pids.new; mv pids.new pids; exec sleep 600' {dir}";
    let mut run =
        sandbox.command(&["run", "--notebook-server", server]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the server has started", || sandbox.path("pids").exists());
    let is_alive =
        |pid: &str| std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty());
    let pids = read(&sandbox, "pids");
    wait_until("both of its processes run", || pids.split_whitespace().all(is_alive));

    run.kill().unwrap();
    run.wait().unwrap();
    wait_until("they are gone", || !pids.split_whitespace().any(is_alive));
    wait_until("the folders are gone", || sandbox.path("tmp").read_dir().unwrap().next().is_none());
}
