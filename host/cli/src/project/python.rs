//! Builds Python with componentize-py, which takes a snapshot of the interpreter once it has imported some modules.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jobcell_sandbox::Source;
use serde_json::json;

use super::{
    embedded,
    folder::Folder,
    language::Language,
    manifest::{Handler, Project},
    pip::{self, PACKAGES, Requirements},
    stamps::Build,
};
use crate::terminal::output;

const RUNTIME: &str = "runtime.wasm";

/// A project's own: the interpreter with its packages, and none of its source.
const RUNTIME_WITH_PACKAGES: &str = ".jobcell/runtime.wasm";

/// The SDK's one native module. componentize-py links it only if the name has the version of its Python.
const REFCOUNTS_MODULE: &str = ".jobcell/plan/jobcell_refcounts.cpython-314-wasm32-wasi.so";
const REFCOUNTS_SOURCE: &str = include_str!("../../embedded/python/jobcell_refcounts.wat");

/// Where the runtime is, or would be.
pub(super) fn runtime_path() -> Result<PathBuf> {
    let version = embedded::version(&["python", "wit"]) + &format!("{:?}", Requirements::of_runtime());
    Ok(Folder::in_cache("python", &version)?.0.join(RUNTIME))
}

pub(super) fn build_runtime() -> Result<PathBuf> {
    let path = runtime_path()?;
    let folder = Folder(path.with_file_name(""));
    let _only_build = folder.lock()?;
    folder.unless_done(RUNTIME, "", || {
        output::note(format!("building the runtime for Python in {}, once", folder.0.display()));
        embedded::write_sdk(Language::Python, &folder.0.join(".jobcell/sdk"))?;
        let tools = pip::install(&folder, &Requirements::of_runtime())?;
        snapshot(&folder, &tools, None, &BTreeMap::new(), RUNTIME)
    })?;
    Ok(path)
}

pub(super) fn build(project: &Project, handler: &Handler, kind: Build) -> Result<PathBuf> {
    let requirements = Requirements::of_project(&project.root)?;
    let (module, product) = (module_of(project, handler)?, handler.product(kind));
    if kind == Build::Snapshot {
        let tools = pip::install(&project.folder(), &requirements)?;
        return project.unless_built(&product, "", || {
            output::note(format!("building {} with componentize-py", handler.job_type));
            snapshot(&project.folder(), &tools, Some(&module), &BTreeMap::new(), &product)
        });
    }

    let files = source_files(&project.root.join("src"))?;
    let runtime = match requirements.are_the_runtime_s() {
        true => build_runtime()?,
        false => runtime_with_packages(project, &requirements, &files)?,
    };
    project.unless_built(&product, &format!("{:?}", fs::metadata(&runtime)?.modified()?), || {
        let files =
            BTreeMap::from_iter(files.iter().map(|(name, bytes)| (name, BASE64_STANDARD.encode(bytes))));
        // This JSON is Python too.
        let text = format!(
            "import jobcell_entry\njobcell_entry.load_project(**{})\n",
            json!({ "module": module, "files": files })
        );
        embedded::write(
            &project.root.join(&product),
            &Source::new("sdk/project.py", text).attach_to(&fs::read(&runtime)?),
        )
    })
}

fn module_of(project: &Project, handler: &Handler) -> Result<String> {
    let file = handler.source.as_deref().unwrap_or("src/handler.py");
    ensure!(project.root.join(file).exists(), "the project has no {file}\nhelp: put the handler there");
    let module = file.strip_prefix("src/").and_then(|it| it.strip_suffix(".py"));
    Ok(module
        .with_context(|| format!("{file} cannot be a handler's source\nhelp: name a .py file in src/"))?
        .replace('/', "."))
}

fn source_files(folder: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .follow_links(true)
        .filter_entry(|it| it.file_name() != "__pycache__")
        .build();
    let read = |path: PathBuf| {
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok((path.strip_prefix(folder)?.to_string_lossy().into_owned(), bytes))
    };
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).map(read).collect()
}

/// It has imported the packages that the source names, so it is built again only when those change.
fn runtime_with_packages(
    project: &Project,
    requirements: &Requirements,
    files: &BTreeMap<String, Vec<u8>>,
) -> Result<PathBuf> {
    let folder = project.folder();
    let tools = pip::install(&folder, requirements)?;
    let is_package = |module: &String| {
        let top = folder.0.join(PACKAGES).join(module.split('.').next().unwrap_or_default());
        top.exists() || top.with_extension("py").exists()
    };
    let sources = files.iter().filter(|(name, _)| name.ends_with(".py"));
    // In order, so that a module which is needed anywhere is needed.
    let found = BTreeSet::from_iter(sources.flat_map(|(_, text)| imports(&String::from_utf8_lossy(text))));
    let modules = BTreeMap::from_iter(found.into_iter().filter(|(module, _)| is_package(module)));
    let inputs = format!(
        "{requirements:?} {modules:?} {:?} {}",
        fs::metadata(folder.0.join(PACKAGES))?.modified()?,
        project.sdk_fingerprint()
    );
    folder.unless_done(RUNTIME_WITH_PACKAGES, &inputs, || {
        output::note("loading the project's packages with componentize-py; later edits will be quick");
        snapshot(&folder, &tools, None, &modules, RUNTIME_WITH_PACKAGES)
    })?;
    Ok(folder.0.join(RUNTIME_WITH_PACKAGES))
}

/// The modules that its lines seem to import. One that is missed is only imported later.
/// Each comes with whether it is needed: an indented import may be one that the code can do without.
fn imports(source: &str) -> Vec<(String, bool)> {
    let of_line = |line: &str| {
        let is_needed = !line.starts_with(char::is_whitespace);
        let line = line.trim_start();
        let names =
            line.strip_prefix("import ").or_else(|| line.strip_prefix("from ")?.split(" import").next())?;
        Some(Vec::from_iter(
            names.split(',').filter_map(|name| Some((name.split_whitespace().next()?.to_owned(), is_needed))),
        ))
    };
    let is_module = |(name, _): &(String, bool)| {
        name.split('.')
            .all(|part| !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || it == '_'))
    };
    source.lines().filter_map(of_line).flatten().filter(is_module).collect()
}

/// Without a handler's module, it makes a runtime.
fn snapshot(
    folder: &Folder,
    tools: &Path,
    handler: Option<&str>,
    modules: &BTreeMap<String, bool>,
    product: &str,
) -> Result<()> {
    let plan = json!({ "handler": handler, "modules": modules }).to_string();
    embedded::write(&folder.0.join(".jobcell/plan/plan.json"), plan.as_bytes())?;
    embedded::write(&folder.0.join(REFCOUNTS_MODULE), &wat::parse_str(REFCOUNTS_SOURCE)?)?;
    let source = if handler.is_some() { "src" } else { ".jobcell/no-source" };
    fs::create_dir_all(folder.0.join(source))?;
    folder
        .tool(tools.join("bin/componentize-py"), "rm -r ~/.cache/jobcell")
        // Otherwise the packages of whichever Python is active would be seen too.
        .env("VIRTUAL_ENV", tools)
        .args([
            "--quiet",
            "--wit-path",
            ".jobcell/sdk/wit",
            "componentize",
            "jobcell_entry",
            "--output",
            product,
        ])
        .args(["-p", ".jobcell/sdk", "-p", source, "-p", PACKAGES, "-p", ".jobcell/plan"])
        .run()
}

#[cfg(test)]
mod tests {
    #[test]
    fn imports_are_found_however_they_are_written() {
        let source = "import a.b as c, d\r\nfrom e.f import (g,\n  h)\n    import i  # late\nfrom . import j\nfrom ../x import y";
        let found = [("a.b", true), ("d", true), ("e.f", true), ("i", false)];
        assert_eq!(super::imports(source), found.map(|(name, is_needed)| (name.to_owned(), is_needed)));
    }
}
