//! One job on one host.

use api::{Answer, Args, Order, Probe, Result};
use value::{Map, Value, map};

use crate::bootstrap::{self, Copying, Start};
use crate::connection::{self, Connection, Finished};
use crate::fleet::RAW_SHELL;
use crate::host::Host;
use crate::serve::Server;
use crate::{LocalServices, keys, outcome, wire};

/// The master's settings that hold on the host too, since Salt would compile the states here.
const PASSED_ON: &[&str] = &[
    "allow_undefined",
    "default_top",
    "env_order",
    "failhard",
    "file_roots",
    "hash_type",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "nodegroups",
    "pillar_mask_output",
    "pillar_merge_lists",
    "pillar_raise_on_missing",
    "pillar_source_merging_strategy",
    "pillarenv",
    "pillarenv_from_saltenv",
    "renderer",
    "renderer_blacklist",
    "renderer_whitelist",
    "saltenv",
    "state_aggregate",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "test",
    "top_file_merging_strategy",
];

/// What all the hosts of a job share.
pub struct Visit<'a> {
    pub cx: &'a Probe,
    pub services: LocalServices,
    pub order: &'a Order,
    /// The job as functions see it.
    pub published: Map,
    /// The environments that have modules of their own.
    pub custom_modules: Vec<String>,
    pub copying: Copying,
    pub deploys_key: bool,
}

impl Visit<'_> {
    pub fn to(&self, host: &Host) -> Answer {
        self.attempt(host).unwrap_or_else(|error| outcome::failure(&error.to_string(), 1))
    }

    fn attempt(&self, host: &Host) -> Result<Answer> {
        let run =
            |command: &str, input: &str| connection::run(self.cx.config(), host, command, input);
        let deployment = self.deploys_key.then(|| keys::deployment(host)).transpose()?;
        let deployment = deployment.as_deref().map(|script| ("/bin/sh", script));
        let hook = host.pre_hook.as_deref().map(|command| (command, ""));
        for (command, input) in deployment.into_iter().chain(hook) {
            let finished = run(command, input)?;
            if finished.code != 0 {
                return Ok(outcome::of_command(finished));
            }
        }
        if self.order.fun != RAW_SHELL {
            return self.call(host);
        }
        let words = Args::from_wire(&self.order.arg).positional;
        let command = words.iter().map(Value::to_string).collect::<Vec<_>>().join(" ");
        Ok(outcome::of_command(run(&command, "")?))
    }

    fn call(&self, host: &Host) -> Result<Answer> {
        if host.tty {
            tracing::warn!("{}: the roster's 'tty' holds only for -r, not for functions", host.id);
        }
        let mut connection = Connection::to_shell(self.cx.config(), host)?;
        match bootstrap::start(&mut connection, host, self.copying)? {
            Start::Ready => Ok(self.converse(connection, host)),
            Start::Refused(code, why) => {
                let said = connection.finish().stderr;
                Ok(outcome::failure(format!("{why}\n{said}").trim_end(), code))
            }
            Start::Ended(stdout) => {
                let Finished { stderr, code, .. } = connection.finish();
                Ok(outcome::of_command(Finished { stdout, stderr, code: code.max(1) }))
            }
        }
    }

    fn converse(&self, mut connection: Connection, host: &Host) -> Answer {
        let server = Server { cx: self.cx, services: self.services, host };
        let result = wire::send(&mut connection.input, self.order_for(host))
            .and_then(|()| server.serve(&mut connection.output, &mut connection.input));
        let Finished { stderr, code, .. } = connection.finish();
        match result {
            Ok(result) => {
                relay_log(host, &stderr);
                outcome::of_result(result)
            }
            Err(error) => {
                let why = format!("The job ended without a result: {error}\n{stderr}");
                outcome::failure(why.trim_end(), code.max(1))
            }
        }
    }

    fn order_for(&self, host: &Host) -> Map {
        let config = self.cx.config();
        // Salt shows pillar over ssh as it is.
        let mut settings = map! { "pillar_mask_output" => false };
        let given = |name: &&'static str| Some((*name, config.given().get(*name)?));
        settings.extend(PASSED_ON.iter().filter_map(given));
        settings.extend(&host.minion_opts);
        let grains = settings.get("grains").and_then(Value::as_map).into_iter().flatten();
        let grains: Map = grains.chain(&host.grains).collect();
        settings.extend(map! { "id" => &host.id, "grains" => grains });
        map! {
            "settings" => settings,
            "published" => &self.published,
            "arg" => &self.order.arg[..],
            "secrets" => &mask::known().within(&self.order.arg[..].into()),
            "custom_modules" => &self.custom_modules[..],
            "wipe" => !host.keeps_copy || self.copying == Copying::Throwaway,
        }
    }
}

/// Warnings may name an argument that had no effect. Errors are in the result already.
fn relay_log(host: &Host, log: &str) {
    for line in log.lines() {
        match line.strip_prefix("[WARNING ] ") {
            Some(warning) => tracing::warn!("{}: {warning}", host.id),
            None => tracing::info!("{}: {line}", host.id),
        }
    }
}
