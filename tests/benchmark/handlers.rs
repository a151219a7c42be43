//! The benchmark's job in the other languages, built from a new project as an author would.

use crate::{project::Project, site::Site};

const JS: &str = r#"import { handler } from "jobcell";

export default handler((job: { user: string }) => job.user);
"#;

const PYTHON: &str = r#"import jobcell


@jobcell.handler
def field(job: dict[str, object]) -> object:
    return job["user"]
"#;

/// The file lasts as long as the project.
fn build(language: &str, file: &str, source: &str) -> (Project, String) {
    let project = Project::new(Site::on(None), language);
    project.edit(file, |_| source.into());
    let component = project.run(&["build"]).ok().trim_end().to_owned();
    (project, component)
}

pub(crate) fn js() -> (Project, String) {
    build("js", "src/handler.ts", JS)
}

pub(crate) fn python() -> (Project, String) {
    build("python", "src/handler.py", PYTHON)
}
