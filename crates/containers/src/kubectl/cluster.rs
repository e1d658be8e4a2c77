//! A cluster, as `kubectl` reaches it. Manifests go to its standard input, never to a file.

use std::time::Duration;

use api::{Args, Ctx, Error, Probe, Result, bail};
use host::process::{Command, Output};
use host::survey::setting;
use value::{Value, json, map};

use super::manifests::Document;
use super::object::Object;
use crate::data::printed;

#[derive(Args)]
pub struct Cluster {
    /// The namespace of objects that name none.
    namespace: Option<String>,
    /// The file with the cluster's address and credentials. The default is the setting
    /// `kubernetes.kubeconfig`, and then whatever `kubectl` finds.
    kubeconfig: Option<String>,
    /// The context in that file. The default is the setting `kubernetes.context`.
    kube_context: Option<String>,
    /// Seconds that each run of `kubectl` may take.
    #[default(300)]
    timeout: Duration,
}

impl Cluster {
    pub fn kubectl(&self, cx: &Probe) -> Result<Kubectl> {
        let or_setting = |given: &Option<String>, name| match given {
            Some(given) => Ok(Some(given.clone())),
            None => setting(cx, name),
        };
        let options = [
            ("kubeconfig", or_setting(&self.kubeconfig, "kubernetes.kubeconfig")?),
            ("context", or_setting(&self.kube_context, "kubernetes.context")?),
            ("namespace", self.namespace.clone()),
        ];
        let options =
            options.into_iter().filter_map(|(name, it)| Some(format!("--{name}={}", it?)));
        Ok(Kubectl(Command::new("kubectl").args(options).timeout(Some(self.timeout))))
    }
}

pub struct Kubectl(Command);

impl Kubectl {
    fn on_documents(&self, verb: &str, documents: &[&Document]) -> Command {
        // The first line keeps `kubectl` from taking a stream that starts with a brace for JSON.
        let stream: String =
            documents.iter().map(|it| format!("---\n{}", ended(&it.text))).collect();
        self.0.clone().args([verb, "--filename=-", "--output=json"]).stdin(stream)
    }

    fn on_objects(&self, verb: &str, objects: &[Object]) -> Command {
        let items: Value = objects.iter().map(Object::stub).collect();
        let list = map! { "apiVersion" => "v1", "kind" => "List", "items" => items };
        self.0.clone().args([verb, "--filename=-"]).stdin(json::dump(&list.into()))
    }

    /// Those of the documents' objects that exist.
    pub fn get(&self, cx: &Probe, documents: &[&Document]) -> Result<Vec<Object>> {
        let get = |documents: &[&Document]| {
            objects(self.on_documents("get", documents).arg("--ignore-not-found").query(cx)?)
        };
        sparing_premature(documents, get, |_| Vec::new())
    }

    /// The objects as the server would store them; or as written, where it cannot tell yet.
    pub fn rehearse(
        &self,
        cx: &Probe,
        documents: &[&Document],
        how: &[String],
    ) -> Result<Vec<Object>> {
        let rehearse = |documents: &[&Document]| {
            objects(
                self.on_documents("apply", documents)
                    .args(how)
                    .arg("--dry-run=server")
                    .query(cx)?,
            )
        };
        sparing_premature(documents, rehearse, |document| document.objects.clone())
    }

    /// The objects as the server has stored them.
    pub fn apply(&self, cx: &Ctx, documents: &[&Document], how: &[String]) -> Result<Vec<Object>> {
        objects(self.on_documents("apply", documents).args(how).run(cx)?)
    }

    pub fn wait_until_served(&self, cx: &Probe, definitions: &[Object]) -> Result<()> {
        let command = self.on_objects("wait", definitions).arg("--for=condition=Established");
        checked(command.query(cx)?).map(drop)
    }

    pub fn delete(&self, cx: &Ctx, objects: &[Object], wait: bool) -> Result<()> {
        let command = self.on_objects("delete", objects).arg("--ignore-not-found");
        checked(command.arg(format!("--wait={wait}")).run(cx)?).map(drop)
    }
}

/// Adds no second line end, which a block of text that ends the document could take for its own.
fn ended(text: &str) -> String {
    format!("{}\n", text.strip_suffix('\n').unwrap_or(text))
}

fn checked(output: Output) -> Result<Output> {
    if !output.success() && !output.timed_out && !output.stderr.is_empty() {
        bail!("{}", output.error_text());
    }
    output.check()
}

fn objects(output: Output) -> Result<Vec<Object>> {
    Ok(Object::all_in(&printed(checked(output)?)?))
}

/// Whether an object's namespace or kind does not exist.
fn is_premature(error: &Error) -> bool {
    let message = error.to_string();
    message.contains("no matches for kind")
        || (message.contains("(NotFound)") && message.contains("namespaces \""))
}

/// Asks about all documents at once. One that is premature spoils that answer, so then each is
/// asked about alone.
fn sparing_premature(
    documents: &[&Document],
    ask: impl Fn(&[&Document]) -> Result<Vec<Object>>,
    instead: impl Fn(&Document) -> Vec<Object>,
) -> Result<Vec<Object>> {
    if documents.is_empty() {
        return Ok(Vec::new());
    }
    match ask(documents) {
        Err(error) if is_premature(&error) => {}
        answer => return answer,
    }
    let alone = |document: &&Document| match ask(&[document]) {
        Err(error) if is_premature(&error) => Ok(instead(document)),
        answer => answer,
    };
    Ok(documents.iter().map(alone).collect::<Result<Vec<_>>>()?.concat())
}
