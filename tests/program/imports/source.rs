//! Which file depends on which, found by following each path to the file that defines its item.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// A path's segments. A module's own path starts with `linklet`, or with `main` in the program.
type Segments = Vec<String>;

/// For each file, the files that it depends on, each with one path that shows it.
pub type Graph = BTreeMap<PathBuf, BTreeMap<PathBuf, String>>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    defined: BTreeSet<String>,
    /// What each name in a `use` stands for.
    imported: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// The paths that its code names. A re-export alone is not among them.
    named: Vec<Segments>,
    /// The types to which it adds methods.
    extended: Vec<Segments>,
    children: Vec<syn::ItemMod>,
}

#[derive(Default)]
struct Modules(BTreeMap<Segments, Module>);

enum Found {
    Module(Segments),
    ItemIn(Segments),
}

/// Leaves out tests, and what a parent takes from a child that holds methods of the parent's type.
pub fn dependencies(src: &Path) -> Graph {
    let mut modules = Modules::default();
    for (root, file) in [("linklet", "lib.rs"), ("main", "main.rs")] {
        modules.add(src, vec![root.to_owned()], file.into(), &parse(&src.join(file)));
    }
    let mut graph = Graph::new();
    for (at, module) in &modules.0 {
        let targets = graph.entry(module.file.clone()).or_default();
        for path in &module.named {
            let Some(Found::ItemIn(home)) = modules.resolve(at, path) else { continue };
            let file = &modules.0[&home].file;
            if *file != module.file && !modules.is_part_of(&home, at) {
                targets.entry(file.clone()).or_insert_with(|| path.join("::"));
            }
        }
    }
    graph
}

fn parse(file: &Path) -> Vec<Item> {
    syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap().items
}

impl Modules {
    fn add(&mut self, src: &Path, at: Segments, file: PathBuf, items: &[Item]) {
        let mut module = Module { file, ..Module::default() };
        for item in items {
            module.visit_item(item);
        }
        for child in std::mem::take(&mut module.children) {
            let child_at = [&at[..], &[child.ident.to_string()]].concat();
            if let Some((_, items)) = &child.content {
                self.add(src, child_at, module.file.clone(), items);
                continue;
            }
            let stem: PathBuf = child_at[1..].iter().collect();
            let flat = stem.with_extension("rs");
            let file = if src.join(&flat).exists() { flat } else { stem.join("mod.rs") };
            let items = parse(&src.join(&file));
            self.add(src, child_at, file, &items);
        }
        self.0.insert(at, module);
    }

    fn is_part_of(&self, child: &Segments, parent: &Segments) -> bool {
        let is_parents = |path: &Segments| match self.resolve(child, path) {
            Some(Found::ItemIn(home)) => home == *parent,
            _ => false,
        };
        child[..child.len() - 1] == parent[..] && self.0[child].extended.iter().any(is_parents)
    }

    /// None for what another crate or a function's own body defines.
    fn resolve(&self, from: &Segments, path: &[String]) -> Option<Found> {
        let mut at = from.clone();
        for (index, name) in path.iter().enumerate() {
            match name.as_str() {
                "self" => {}
                "crate" => at.truncate(1),
                "super" => at.truncate(at.len() - 1),
                "linklet" if index == 0 => at = vec![name.clone()],
                _ => match self.look_up(&at, name, index == 0, index + 1 == path.len())? {
                    Found::Module(inner) => at = inner,
                    item => return Some(item),
                },
            }
        }
        Some(Found::Module(at))
    }

    fn look_up(&self, at: &Segments, name: &str, is_first: bool, is_last: bool) -> Option<Found> {
        let module = &self.0[at];
        let child = [&at[..], &[name.to_owned()]].concat();
        let is_child = self.0.contains_key(&child);
        // A function may share its name with a module.
        if is_child && !is_last {
            return Some(Found::Module(child));
        }
        if module.defined.contains(name) {
            return Some(Found::ItemIn(at.clone()));
        }
        if let Some(path) = module.imported.get(name) {
            // As in `use itoa::itoa`, which would otherwise be followed for ever.
            let is_other_crate = path[0] == name && !is_child;
            return if is_other_crate { None } else { self.resolve(at, path) };
        }
        if is_child {
            return Some(Found::Module(child));
        }
        for glob in module.globs.iter().filter(|glob| glob[0] != name) {
            if let Some(Found::Module(other)) = self.resolve(at, glob)
                && self.0[&other].offers(name)
            {
                return self.look_up(&other, name, false, is_last);
            }
        }
        // The code compiles, so a macro must have defined it there.
        (!is_first).then(|| Found::ItemIn(at.clone()))
    }
}

impl Module {
    fn offers(&self, name: &str) -> bool {
        self.defined.contains(name) || self.imported.contains_key(name)
    }

    fn add_use(&mut self, mut path: Segments, tree: &UseTree, is_re_export: bool) {
        let (original, name) = match tree {
            UseTree::Name(leaf) => (&leaf.ident, &leaf.ident),
            UseTree::Rename(leaf) => (&leaf.ident, &leaf.rename),
            UseTree::Glob(_) => {
                self.named.push(path.clone());
                return self.globs.push(path);
            }
            UseTree::Path(inner) => {
                path.push(inner.ident.to_string());
                return self.add_use(path, &inner.tree, is_re_export);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(path.clone(), tree, is_re_export);
                }
                return;
            }
        };
        if original != "self" {
            path.push(original.to_string());
        }
        let name = if name == "self" { path[path.len() - 1].clone() } else { name.to_string() };
        if !is_re_export {
            self.named.push(path.clone());
        }
        self.imported.insert(name, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(item) => (&item.attrs, Some(&item.ident)),
            Item::Enum(item) => (&item.attrs, Some(&item.ident)),
            Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
            Item::Impl(item) => (&item.attrs, None),
            Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
            Item::Mod(item) => (&item.attrs, None),
            Item::Static(item) => (&item.attrs, Some(&item.ident)),
            Item::Struct(item) => (&item.attrs, Some(&item.ident)),
            Item::Trait(item) => (&item.attrs, Some(&item.ident)),
            Item::Type(item) => (&item.attrs, Some(&item.ident)),
            Item::Use(item) => (&item.attrs, None),
            _ => return visit::visit_item(self, item),
        };
        if !attributes.iter().any(is_for_tests) {
            self.defined.extend(name.map(ToString::to_string));
            visit::visit_item(self, item);
        }
    }

    fn visit_item_mod(&mut self, child: &syn::ItemMod) {
        self.children.push(child.clone());
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let (None, syn::Type::Path(extended)) = (&item.trait_, &*item.self_ty) {
            self.extended.push(segments(&extended.path));
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.named.push(segments(path));
        visit::visit_path(self, path);
    }

    /// The arguments of a macro or an attribute, in which any run of `a::b` may be a path.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let mut before = String::new();
        for token in tokens.clone() {
            match token {
                TokenTree::Punct(mark) => {
                    before.push(mark.as_char());
                    continue;
                }
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                TokenTree::Ident(name) => match (before.as_str(), self.named.last_mut()) {
                    (".", _) => {}
                    ("::", Some(path)) => path.push(name.to_string()),
                    _ => self.named.push(vec![name.to_string()]),
                },
                TokenTree::Literal(_) => {}
            }
            before.clear();
        }
    }
}

fn segments(path: &syn::Path) -> Segments {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

fn is_for_tests(attribute: &syn::Attribute) -> bool {
    let list = attribute.meta.require_list();
    list.is_ok_and(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}
