//! The rules for imports that `docs/architecture.md` gives under "Code map".

mod source;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use source::{Graph, dependencies};

const SRC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
const ARCHITECTURE: &str = include_str!("../../../docs/architecture.md");

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = circles(&dependencies(Path::new(SRC)));
    assert!(circles.is_empty(), "import circles:\n{}", circles.join("\n"));
}

#[test]
fn no_import_points_up_the_code_map() {
    let faults = against_the_map(&dependencies(Path::new(SRC)), ARCHITECTURE);
    assert!(faults.is_empty(), "against the code map:\n{}", faults.join("\n"));
}

#[test]
fn a_circle_is_found_through_re_exports_globs_and_macros() {
    let graph = graph_of(&[
        ("lib.rs", "mod a; mod b; mod c; pub use b::B as Renamed;"),
        ("a.rs", "use crate::{Renamed, c}; pub struct A;"),
        ("b.rs", "pub struct B; fn f() { println!(\"{}\", super::c::g()); }"),
        ("c.rs", "use crate::a::*; pub fn g() -> A { A }"),
    ]);
    assert_eq!(circles(&graph), ["a.rs (crate::Renamed) → b.rs (super::c::g) → c.rs (A) → a.rs"]);
}

#[test]
fn a_child_may_import_its_parent_only_if_it_holds_the_parents_methods() {
    let circles_with = |child| {
        let parent = "mod child; pub struct Whole(child::Part);";
        circles(&graph_of(&[("lib.rs", parent), ("child.rs", child)])).len()
    };
    assert_eq!(circles_with("pub struct Part; impl super::Whole {}"), 0);
    assert_eq!(circles_with("pub struct Part; fn f(_: super::Whole) {}"), 1);
    assert_eq!(circles_with("pub struct Part; #[cfg(test)] fn f(_: super::Whole) {}"), 0);
}

#[test]
fn an_upward_import_and_a_part_missing_from_the_map_are_named() {
    let graph = graph_of(&[
        ("lib.rs", "mod high; mod low; mod new;"),
        ("high.rs", "pub struct High;"),
        ("low.rs", "use crate::high::High;"),
        ("new.rs", ""),
    ]);
    let map = "## Code map\n| `main.rs`, `high.rs` | |\n| `low.rs` | |";
    assert_eq!(
        against_the_map(&graph, map),
        ["low.rs imports crate::high::High from high.rs, which is above it", "new.rs has no row"]
    );
}

fn graph_of(files: &[(&str, &str)]) -> Graph {
    let src = tempfile::tempdir().unwrap();
    for (name, text) in files.iter().chain(&[("main.rs", "")]) {
        std::fs::write(src.path().join(name), text).unwrap();
    }
    dependencies(src.path())
}

/// The shortest circle through each file that an earlier circle has not named.
fn circles(graph: &Graph) -> Vec<String> {
    let mut named = BTreeSet::new();
    let mut circles = Vec::new();
    for start in graph.keys() {
        if named.contains(start) {
            continue;
        }
        let Some(files) = shortest_way_back(graph, start) else { continue };
        let mut circle = String::new();
        for step in files.windows(2) {
            circle += &format!("{} ({}) → ", step[0].display(), graph[step[0]][step[1]]);
        }
        circles.push(format!("{circle}{}", start.display()));
        named.extend(files);
    }
    circles
}

fn shortest_way_back<'a>(graph: &'a Graph, start: &'a PathBuf) -> Option<Vec<&'a PathBuf>> {
    let mut seen = BTreeSet::new();
    let mut ways = VecDeque::from([vec![start]]);
    while let Some(way) = ways.pop_front() {
        for next in graph[way[way.len() - 1]].keys() {
            let longer = [&way[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                ways.push_back(longer);
            }
        }
    }
    None
}

fn against_the_map(graph: &Graph, architecture: &str) -> Vec<String> {
    let rows = rows_of_the_map(architecture);
    let row_of = |file: &Path| rows.get(file.iter().next()?.to_str()?);
    let mut faults = Vec::new();
    for (file, targets) in graph.iter().filter(|(file, _)| *file != Path::new("lib.rs")) {
        let Some(row) = row_of(file) else {
            faults.push(format!("{} has no row", file.display()));
            continue;
        };
        for (target, path) in targets {
            if row_of(target).is_some_and(|target_row| target_row < row) {
                let (file, target) = (file.display(), target.display());
                faults.push(format!("{file} imports {path} from {target}, which is above it"));
            }
        }
    }
    faults
}

/// The row of each file and folder of `src/`, counted from the top.
fn rows_of_the_map(architecture: &str) -> BTreeMap<&str, usize> {
    let (_, below_heading) = architecture.split_once("## Code map").unwrap();
    let section = below_heading.split("\n#").next().unwrap();
    let mut rows = BTreeMap::new();
    for (row, line) in section.lines().enumerate() {
        let Some(first_cell) = line.split('|').nth(1) else { continue };
        for name in first_cell.split(',') {
            rows.insert(name.trim_matches([' ', '`', '/']), row);
        }
    }
    rows
}
