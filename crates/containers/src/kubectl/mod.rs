//! The `kubectl` states: manifests that are applied on the server's side, or removed.

mod cluster;
mod manifests;
mod object;

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State};
use cluster::{Cluster, Kubectl};
use manifests::{Document, Manifests};
use object::Object;
use value::{Map, map};

pub const STATES: Module = Module::new("kubectl", &[Absent::STATE, Applied::STATE]);

fn counted(count: usize) -> String {
    format!("{count} object{}", if count == 1 { "" } else { "s" })
}

/// In a dry run, an earlier state may be about to write a file of manifests.
fn awaiting_a_file<'a>(cx: &Probe, manifests: &Manifests, verb: &str) -> Option<Plan<'a>> {
    let file = manifests.missing_file().filter(|_| cx.scope.test)?;
    let comment = format!("The objects in {file} would be {verb}, if it exists by then");
    Some(Plan::Done(Outcome::pending(comment)))
}

/// Applies Kubernetes manifests, and reports a diff of each object that changes.
#[derive(Args)]
#[args(state = "kubectl.applied")]
struct Applied {
    #[flatten]
    manifests: Manifests,
    #[flatten]
    cluster: Cluster,
    /// The name under which the server records who owns the fields.
    #[default("sylvite")]
    field_manager: String,
    /// Whether fields that another manager has set are taken over. Otherwise they fail the state.
    force_conflicts: bool,
}

/// Namespaces and definitions of kinds, then everything else.
fn stages(documents: &[Document]) -> [Vec<&Document>; 2] {
    let is_foundation = |it: &&Document| it.objects.iter().all(Object::is_foundation);
    <(Vec<_>, Vec<_>)>::into(documents.iter().partition(is_foundation))
}

/// `{object: {diff}}` for each of `after` that is not as it was.
fn differences(before: &[Object], after: &[Object]) -> Map {
    let difference = |new: &Object| {
        let key = new.key();
        let diff = new.diff_from(before.iter().find(|old| old.key() == key));
        (!diff.is_empty()).then(|| (key, map! { "diff" => diff }))
    };
    after.iter().filter_map(difference).collect()
}

impl State for Applied {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if let Some(plan) = awaiting_a_file(cx, &self.manifests, "applied") {
            return Ok(plan);
        }
        let (documents, kubectl) = (self.manifests.read(cx)?, self.cluster.kubectl(cx)?);
        let before = kubectl.get(cx, &documents.iter().collect::<Vec<_>>())?;
        let changes = differences(&before, &self.rehearse(cx, &kubectl, &documents, &before)?);
        if changes.is_empty() {
            return Ok(Plan::satisfied(format!("{} already up to date", counted(before.len()))));
        }
        let preview = Outcome::pending(format!("{} would be changed", counted(changes.len())));
        Ok(Plan::change(preview.with_changes(changes), move |cx| {
            let after = self.apply(cx, &kubectl, &documents).map_err(|error| {
                // `kubectl` goes on after an object that is refused, and then prints none of them.
                let now = kubectl.get(cx, &documents.iter().collect::<Vec<_>>());
                error.with_changes(differences(&before, &now.unwrap_or_default()))
            })?;
            let changes = differences(&before, &after);
            Ok(Outcome::success(format!("{} changed", counted(changes.len())))
                .with_changes(changes))
        }))
    }
}

impl Applied {
    fn flags(&self) -> Vec<String> {
        vec![
            "--server-side".into(),
            format!("--field-manager={}", self.field_manager),
            format!("--force-conflicts={}", self.force_conflicts),
        ]
    }

    fn rehearse(
        &self,
        cx: &Probe,
        kubectl: &Kubectl,
        documents: &[Document],
        before: &[Object],
    ) -> Result<Vec<Object>> {
        let [foundations, rest] = stages(documents);
        let mut after = kubectl.rehearse(cx, &foundations, &self.flags())?;
        let redefines = after.iter().filter(|it| it.defines_a_kind()).cloned().collect::<Vec<_>>();
        match kubectl.rehearse(cx, &rest, &self.flags()) {
            Ok(objects) => after.extend(objects),
            // The server has judged them by a definition that is about to change.
            Err(error) if !differences(before, &redefines).is_empty() => {
                tracing::warn!("Only namespaces and definitions could be previewed: {error}");
            }
            Err(error) => return Err(error),
        }
        Ok(after)
    }

    fn apply(&self, cx: &Ctx, kubectl: &Kubectl, documents: &[Document]) -> Result<Vec<Object>> {
        let mut after = Vec::new();
        for stage in stages(documents).iter().filter(|stage| !stage.is_empty()) {
            let objects = kubectl.apply(cx, stage, &self.flags())?;
            let definitions: Vec<_> =
                objects.iter().filter(|it| it.defines_a_kind()).cloned().collect();
            if !definitions.is_empty() {
                kubectl.wait_until_served(cx, &definitions)?;
            }
            after.extend(objects);
        }
        Ok(after)
    }
}

/// Deletes the objects that Kubernetes manifests name.
#[derive(Args)]
#[args(state = "kubectl.absent")]
struct Absent {
    #[flatten]
    manifests: Manifests,
    #[flatten]
    cluster: Cluster,
    /// Whether it waits until they are gone. Otherwise one that is being deleted counts as gone.
    #[default(true)]
    wait: bool,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if let Some(plan) = awaiting_a_file(cx, &self.manifests, "deleted") {
            return Ok(plan);
        }
        let (documents, kubectl) = (self.manifests.read(cx)?, self.cluster.kubectl(cx)?);
        let present = self.present(cx, &kubectl, &documents)?;
        if present.is_empty() {
            return Ok(Plan::satisfied("The objects are already absent"));
        }
        let (count, changes) = (counted(present.len()), deleted(&present, &[]));
        let preview = Outcome::pending(format!("{count} would be deleted"));
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            let Err(error) = kubectl.delete(cx, &present, self.wait) else {
                return Ok(Outcome::success(format!("{count} deleted")).with_changes(changes));
            };
            let left = self.present(cx, &kubectl, &documents).unwrap_or_else(|_| present.clone());
            let names = left.iter().map(Object::key).collect::<Vec<_>>().join(", ");
            let error = error.prefixed(format!("Failed to delete {names}"));
            Err(error.with_changes(deleted(&present, &left)))
        }))
    }
}

impl Absent {
    /// In the reverse of the order in which they are applied.
    fn present(
        &self,
        cx: &Probe,
        kubectl: &Kubectl,
        documents: &[Document],
    ) -> Result<Vec<Object>> {
        let mut present = kubectl.get(cx, &stages(documents).concat())?;
        present.retain(|object| self.wait || !object.is_being_deleted());
        present.reverse();
        Ok(present)
    }
}

fn deleted(objects: &[Object], left: &[Object]) -> Map {
    let keys =
        objects.iter().map(Object::key).filter(|key| !left.iter().any(|it| it.key() == *key));
    keys.map(|key| (key, "deleted")).collect()
}
