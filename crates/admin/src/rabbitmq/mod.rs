//! `rabbitmq.*`: users, virtual hosts and permissions, through `rabbitmqctl`.

pub mod states;

use std::collections::BTreeMap;

use api::{Args, Context, Ctx, Function, Module, Probe, Result, bail, function};
use host::process::{Command, operand};
use value::{Map, OneOrMany, map};

#[rustfmt::skip]
pub const MODULE: Module = module("rabbitmq", &[
    ADD_USER, ADD_VHOST, CHANGE_PASSWORD, CHECK_PASSWORD, CLEAR_PASSWORD, DELETE_USER, DELETE_VHOST,
    LIST_PERMISSIONS, LIST_USERS, LIST_USER_PERMISSIONS, LIST_VHOSTS, SET_PERMISSIONS, SET_USER_TAGS,
    USER_EXISTS, VHOST_EXISTS,
]);

const fn module(name: &'static str, functions: &'static [Function]) -> Module {
    Module::new(name, functions).available_if(|cx| host::survey::needs(cx, "rabbitmqctl"))
}

/// `rabbitmqctl`'s exit code for a wrong password.
const REFUSED: i32 = 65;

#[derive(Args)]
struct Broker {
    /// The account that runs `rabbitmqctl`.
    runas: Option<String>,
}

impl Broker {
    fn command(&self, words: &[&str], operands: &[&str]) -> Command {
        // In the C locale Erlang would misread names that are not ASCII.
        let command = Command::new("rabbitmqctl").keep_locale(true).env("LC_ALL", "C.UTF-8");
        command.runas(self.runas.as_deref()).args(words).arg("--").args(operands)
    }

    fn change(&self, cx: &Ctx, words: &[&str], operands: &[&str]) -> Result<String> {
        Ok(self.command(words, operands).run(cx)?.check()?.text())
    }

    /// `rabbitmqctl` reads one line, and trims it.
    fn with_password(&self, verb: &str, user: &str, password: &str) -> Result<Command> {
        if password.is_empty() || password.trim() != password || password.contains('\n') {
            bail!(
                "A RabbitMQ password cannot be empty, hold a line break, or start or end with a space"
            );
        }
        Ok(self.command(&[verb], &[user]).stdin(format!("{password}\n")))
    }

    /// A listing's rows, by the column `key`.
    fn table(&self, cx: &Probe, words: &[&str], operands: &[&str], key: &str) -> Result<Map> {
        let words = [words, &["--silent", "--formatter=json"]].concat();
        let text = self.command(&words, operands).query(cx)?.check()?.text();
        let rows = value::json::load(if text.is_empty() { "[]" } else { &text });
        let rows: Vec<Map> = rows.context(|| "The answer of rabbitmqctl")?.to()?;
        Ok(rows.into_iter().map(|mut row| (row.remove(key), row)).collect())
    }

    /// Each user's tags.
    fn users(&self, cx: &Probe) -> Result<BTreeMap<String, Vec<String>>> {
        let users = self.table(cx, &["list_users"], &[], "user")?;
        users
            .iter()
            .map(|(name, row)| Ok((name.to()?, row.get("tags").cloned().unwrap_or_default().to()?)))
            .collect()
    }

    fn vhosts(&self, cx: &Probe) -> Result<Vec<String>> {
        Ok(self.table(cx, &["list_vhosts"], &[], "name")?.keys().map(ToString::to_string).collect())
    }

    fn permissions(&self, cx: &Probe, user: &str) -> Result<Map> {
        self.table(cx, &["list_user_permissions"], &[user], "vhost")
    }

    fn accepts(&self, cx: &Probe, user: &str, password: &str) -> Result<bool> {
        let output = self.with_password("authenticate_user", user, password)?.query(cx)?;
        Ok(output.code != REFUSED && output.check().map(|_| true)?)
    }

    fn set_password(&self, cx: &Ctx, user: &str, password: Option<&str>) -> Result<String> {
        match password {
            Some(password) => {
                Ok(self.with_password("change_password", user, password)?.run(cx)?.check()?.text())
            }
            None => self.change(cx, &["clear_password"], &[user]),
        }
    }

    fn add_user(&self, cx: &Ctx, user: &str, password: Option<&str>) -> Result<String> {
        let Some(password) = password else {
            // The broker insists on one at first.
            let mut secret = [0; 24];
            getrandom::fill(&mut secret).map_err(|error| api::Error::new(error.to_string()))?;
            let said = self.add_user(cx, user, Some(&hex::encode(secret)))?;
            return self.set_password(cx, user, None).map(|_| said);
        };
        Ok(self.with_password("add_user", user, password)?.run(cx)?.check()?.text())
    }

    fn set_tags(&self, cx: &Ctx, user: &str, tags: &[String]) -> Result<String> {
        let operands: Vec<_> = [user].into_iter().chain(tags.iter().map(String::as_str)).collect();
        self.change(cx, &["set_user_tags"], &operands)
    }

    fn permit(
        &self,
        cx: &Ctx,
        vhost: &str,
        user: &str,
        [configure, write, read]: [&str; 3],
    ) -> Result<String> {
        self.change(
            cx,
            &["set_permissions", "-p", operand("virtual host", vhost)?],
            &[user, configure, write, read],
        )
    }
}

/// Returns each user's tags.
#[function("rabbitmq.list_users")]
fn list_users(cx: &Probe, #[flatten] broker: Broker) -> Result<BTreeMap<String, Vec<String>>> {
    broker.users(cx)
}

/// Returns the virtual hosts.
#[function("rabbitmq.list_vhosts")]
fn list_vhosts(cx: &Probe, #[flatten] broker: Broker) -> Result<Vec<String>> {
    broker.vhosts(cx)
}

/// Returns whether a user exists.
#[function("rabbitmq.user_exists")]
fn user_exists(cx: &Probe, name: String, #[flatten] broker: Broker) -> Result<bool> {
    Ok(broker.users(cx)?.contains_key(&name))
}

/// Returns whether a virtual host exists.
#[function("rabbitmq.vhost_exists")]
fn vhost_exists(cx: &Probe, name: String, #[flatten] broker: Broker) -> Result<bool> {
    Ok(broker.vhosts(cx)?.contains(&name))
}

/// Creates a user.
#[function("rabbitmq.add_user")]
fn add_user(
    cx: &Ctx,
    name: String,
    password: Option<String>,
    #[flatten] broker: Broker,
) -> Result<Map> {
    Ok(map! { "Added" => broker.add_user(cx, &name, password.as_deref())? })
}

/// Removes a user.
#[function("rabbitmq.delete_user")]
fn delete_user(cx: &Ctx, name: String, #[flatten] broker: Broker) -> Result<Map> {
    Ok(map! { "Deleted" => broker.change(cx, &["delete_user"], &[&name])? })
}

/// Sets a user's password.
#[function("rabbitmq.change_password")]
fn change_password(
    cx: &Ctx,
    name: String,
    password: String,
    #[flatten] broker: Broker,
) -> Result<Map> {
    Ok(map! { "Password Changed" => broker.set_password(cx, &name, Some(&password))? })
}

/// Removes a user's password.
#[function("rabbitmq.clear_password")]
fn clear_password(cx: &Ctx, name: String, #[flatten] broker: Broker) -> Result<Map> {
    Ok(map! { "Password Cleared" => broker.set_password(cx, &name, None)? })
}

/// Returns whether this is a user's password.
#[function("rabbitmq.check_password")]
fn check_password(
    cx: &Probe,
    name: String,
    password: String,
    #[flatten] broker: Broker,
) -> Result<bool> {
    broker.accepts(cx, &name, &password)
}

/// Creates a virtual host.
#[function("rabbitmq.add_vhost")]
fn add_vhost(cx: &Ctx, vhost: String, #[flatten] broker: Broker) -> Result<Map> {
    Ok(map! { "Added" => broker.change(cx, &["add_vhost"], &[&vhost])? })
}

/// Removes a virtual host with all that is in it.
#[function("rabbitmq.delete_vhost")]
fn delete_vhost(cx: &Ctx, vhost: String, #[flatten] broker: Broker) -> Result<Map> {
    Ok(map! { "Deleted" => broker.change(cx, &["delete_vhost"], &[&vhost])? })
}

/// Sets the patterns of what a user may configure, write and read in a virtual host.
#[function("rabbitmq.set_permissions")]
fn set_permissions(
    cx: &Ctx,
    vhost: String,
    user: String,
    #[default(".*")] conf: String,
    #[default(".*")] write: String,
    #[default(".*")] read: String,
    #[flatten] broker: Broker,
) -> Result<Map> {
    Ok(map! { "Permissions Set" => broker.permit(cx, &vhost, &user, [&conf, &write, &read])? })
}

/// Returns each user's permissions in a virtual host.
#[function("rabbitmq.list_permissions")]
fn list_permissions(cx: &Probe, vhost: String, #[flatten] broker: Broker) -> Result<Map> {
    broker.table(cx, &["list_permissions", "-p", operand("virtual host", &vhost)?], &[], "user")
}

/// Returns a user's permissions in each virtual host.
#[function("rabbitmq.list_user_permissions")]
fn list_user_permissions(cx: &Probe, name: String, #[flatten] broker: Broker) -> Result<Map> {
    broker.permissions(cx, &name)
}

/// Replaces a user's tags.
#[function("rabbitmq.set_user_tags")]
fn set_user_tags(
    cx: &Ctx,
    name: String,
    tags: OneOrMany<String>,
    #[flatten] broker: Broker,
) -> Result<Map> {
    Ok(map! { "Tag(s) set" => broker.set_tags(cx, &name, &tags)? })
}
