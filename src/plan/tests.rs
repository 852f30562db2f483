//! Tests of planning, from specs to cells: what is selected, what is pinned, and what counts as changed.

use itertools::join;

use super::catalog::Catalog;
use super::changes::{Links, Novelty};
use super::matrix::{Matrix, Planned};
use super::selection::{Selection, matching_atom};
use crate::cuda::Gpu;
use crate::sample::{BINARY, Draft, SOURCE, Sample};

/// Makes a project in which `user` needs `lib`. Version 2 of `lib` has dropped sm_70, and version 3 is only for CUDA
/// 13.
fn stack(of_user: &str) -> Sample {
    let lib = format!(
        "{BINARY}use: {{extra: More}}\noverrides: {{'>=2': {{cuda: {{limits: {{sm: '>=75'}}}}}}}}"
    );
    let user = format!("{SOURCE}cuda: {{majors: [12, 13]}}\n{of_user}");
    Draft::default()
        .with_toolkits()
        .with("lib", &lib, "1 amd64/12, 2 amd64/12 amd64/13, 3 amd64/13")
        .with("user", &user, "1")
        .with("other", SOURCE, "1")
        .load()
}

fn cells_of_user(sample: &Sample, mut selection: Selection, sm: &str) -> Vec<Planned> {
    selection.atoms = vec!["a/user".parse().unwrap()];
    let ebuilds = sample.ebuilds();
    let catalog = Catalog::new(&sample.bare_overlay(), &ebuilds);
    let gpu = Gpu::with_any_driver(sm.parse().unwrap());
    Matrix::new(&sample.project, &ebuilds, &[], &catalog, &Links::default())
        .plan(&selection, &[gpu])
}

/// Returns the cell's version of `lib`, or the reason why the cell cannot run.
fn pin(Planned { cell, .. }: &Planned) -> String {
    if !cell.runnable {
        return cell.reason.clone().unwrap();
    }
    cell.dependencies[&crate::sample::package("lib")].to_string()
}

#[test]
fn a_cell_pins_the_newest_version_that_fits_its_toolkit_and_gpu() {
    // The last column has the expected pins for CUDA 12.9 and for CUDA 13.0.
    for (dependency, with, sm, pins) in [
        ("a/lib", None, "90", ["2", "3"]),
        ("<a/lib-3", None, "90", ["2", "2"]),
        ("a/lib", Some("=a/lib-2"), "90", ["2", "2"]),
        (
            "a/lib",
            None,
            "70",
            [
                "1",
                "CUDA 13.0 does not support sm_70: 12.9 is the last toolkit for it",
            ],
        ),
        (
            ">=a/lib-3",
            None,
            "90",
            [
                "it needs >=a/lib-3, and a/lib-3 has no build for CUDA 12",
                "3",
            ],
        ),
    ] {
        let sample = stack(&format!("rdepend: '{dependency}'"));
        let selection = Selection {
            with: Vec::from_iter(with.map(|atom| atom.parse().unwrap())),
            ..Selection::default()
        };
        let cells = cells_of_user(&sample, selection, sm);
        assert_eq!(
            Vec::from_iter(cells.iter().map(pin)),
            pins,
            "{dependency} on sm_{sm}"
        );
    }
}

#[test]
fn a_dependency_gets_the_toolkits_build_and_the_flags_that_are_asked_of_it() {
    for (of_user, has_extra) in [
        ("rdepend: a/lib", false),
        ("rdepend: a/lib[extra]", true),
        ("use: {extra: More}\nrdepend: a/lib[extra?]", false),
        (
            "use: {extra: {default: true, description: More}}\nrdepend: a/lib[extra?]",
            true,
        ),
    ] {
        let cells = cells_of_user(&stack(of_user), Selection::default(), "90");
        let flags = &cells[0].build.dependencies[0].flags;
        let is_on = |flag: &str| flags.iter().any(|own| own.to_string() == flag);
        assert!(is_on("cuda12") && !is_on("cuda13"), "{flags:?}");
        assert_eq!(is_on("extra"), has_extra, "{of_user}");
    }
}

#[test]
fn use_sets_bend_to_required_use_but_a_list_does_not() {
    let sample =
        stack("use: {a: A, b: B, c: {default: true, description: C}}\nrequired-use: 'c a? ( b )'");
    for (choice, flags) in [
        ("default", Some("c")),
        ("minimal", Some("c")),
        ("maximal", Some("a b c")),
        ("b", Some("b c")),
        ("a", None),
    ] {
        let selection = Selection {
            use_sets: vec![choice.parse().unwrap()],
            ..Selection::default()
        };
        let cell = cells_of_user(&sample, selection, "90").remove(0).cell;
        assert_eq!(
            cell.runnable.then(|| join(&cell.flags, " ")).as_deref(),
            flags,
            "{choice}"
        );
    }
}

#[test]
fn an_atom_may_lack_its_category_and_operator_but_must_match() {
    let sample = stack("");
    let catalog = Catalog::new(&sample.bare_overlay(), &sample.ebuilds());
    for (text, answer) in [
        ("lib", "a/lib"),
        (">=lib-2", ">=a/lib-2"),
        ("lib-2", "~a/lib-2"),
        ("lib-4", "no version matches lib-4; a/lib has: 1, 2, 3"),
        ("lbi", "no package `lbi`"),
    ] {
        let said = match matching_atom(&sample.project, &catalog, text) {
            Ok(atom) => atom.to_string(),
            Err(error) => error.to_string(),
        };
        assert!(said.contains(answer), "{text}: {said}");
    }
}

#[test]
fn a_changed_file_reaches_the_ebuilds_that_read_it_and_those_that_may_pull_them_in() {
    let sample = stack("rdepend: '|| ( >=a/lib-2 b/elsewhere )'");
    let ebuilds = sample.ebuilds();
    let mut overlay = sample.bare_overlay();
    overlay.insert(
        "a/other/other-1.ebuild".to_owned(),
        b"inherit shared".to_vec(),
    );
    overlay.insert("eclass/shared.eclass".to_owned(), Vec::new());
    overlay.insert(
        "b/by-hand/by-hand-1.ebuild".to_owned(),
        b"# a/lib\nRDEPEND=\">=a/other-${PV}\"".to_vec(),
    );
    let before = Catalog::new(&overlay, &ebuilds);
    for (path, content, changed) in [
        ("a/lib/lib-1.ebuild", "new", "lib-1"),
        ("a/lib/lib-2.ebuild", "new", "lib-2 user-1"),
        ("a/user/files/fix.patch", "new", "user-1"),
        ("a/user/metadata.xml", "new", ""),
        (
            "a/lib/Manifest",
            "DIST lib-3-amd64-cuda13.tar.xz 1",
            "lib-3 user-1",
        ),
        ("eclass/shared.eclass", "new", "other-1 by-hand-1"),
        ("eclass/unused.eclass", "new", ""),
        ("profiles/package.mask", "=a/lib-1 # why", "lib-1"),
        ("profiles/categories", "new", ""),
    ] {
        let mut overlay = overlay.clone();
        overlay.insert(path.to_owned(), content.into());
        let after = Catalog::new(&overlay, &ebuilds);
        let names = after
            .changed_since(&before, &Links::default())
            .into_keys()
            .map(|path| after.find(&path).unwrap())
            .map(|it| format!("{}-{}", it.package.name(), it.version));
        assert_eq!(join(names, " "), changed, "{path}");
    }
}

#[test]
fn a_cell_has_the_cuda_flag_on_unless_the_command_line_chooses_the_flags() {
    let spec = format!("{SOURCE}use: {{cuda: Use it}}\ncuda: {{majors: [13], use: cuda}}");
    let sample = Draft::default()
        .with_toolkits()
        .with("user", &spec, "1")
        .load();
    for (use_set, expected) in [(None, "[]; [cuda]"), (Some("default"), "[]")] {
        let selection = Selection {
            use_sets: Vec::from_iter(use_set.map(|it| it.parse().unwrap())),
            ..Selection::default()
        };
        let cells = cells_of_user(&sample, selection, "90");
        let runnable = cells.iter().filter(|it| it.cell.runnable);
        let flags = runnable.map(|it| format!("[{}]", join(&it.cell.flags, " ")));
        assert_eq!(join(flags, "; "), expected);
    }
}

#[test]
fn only_a_rewritten_line_of_the_manifest_edits_a_hand_written_version() {
    let catalog = |manifest: &str| {
        let files = [("a/b/b-1.ebuild", "SLOT=0"), ("a/b/Manifest", manifest)];
        Catalog::new(
            &files.map(|(path, text)| (path.into(), text.into())).into(),
            &[],
        )
    };
    let before = catalog("DIST b-0 1\nDIST b-1 1\n");
    for (manifest, expected) in [
        ("DIST b-0 1\nDIST b-1 1\nDIST b-2 1\n", None),
        ("DIST b-1 1\n", Some(Novelty::Dependencies)),
        ("DIST b-0 1\nDIST b-1 2\n", Some(Novelty::Edited)),
    ] {
        let after = catalog(manifest);
        let changed = after.changed_since(&before, &Links::default());
        assert_eq!(changed.into_values().next(), expected, "{manifest}");
        let [old, new] = [&before, &after].map(|it| it.inputs(it.all().next().unwrap()));
        assert_ne!(old, new);
    }
}
