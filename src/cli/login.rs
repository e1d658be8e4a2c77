//! The flags with which a user logs in to the master by name and password.

use std::io::IsTerminal;
use std::sync::Arc;

use api::{Context, Result};
use client::{Client, Credentials, login};
use config::Config;
use value::Map;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Logging in")]
pub struct LoginFlags {
    /// Log in through this entry of the master's external_auth, such as pam
    #[arg(short = 'a', long = "auth", aliases = ["eauth", "external-auth"], value_name = "KIND")]
    pub eauth: Option<String>,

    /// Keep a token, so that later commands need no password
    #[arg(short = 'T', long = "make-token", requires = "eauth")]
    mktoken: bool,

    /// The name to log in with; asked for if left out
    #[arg(long, requires = "eauth")]
    username: Option<String>,

    /// Its password; asked for if left out, which keeps it from other users' sight
    #[arg(long, requires = "eauth")]
    password: Option<String>,
}

impl LoginFlags {
    /// A saved token is used unless the flags ask for another login.
    pub fn client(&self, config: &Arc<Config>) -> Result<Client> {
        let client = Client::new(config.clone(), login::user());
        let Some(eauth) = self.eauth.clone() else { return Ok(client) };
        let anew = self.mktoken || self.username.is_some() || self.password.is_some();
        if let Some(token) = login::token(config).filter(|_| !anew) {
            return Ok(client.with_credentials(token));
        }
        let (username, password) = self.ask().context(|| "Cannot read the name and password")?;
        let client = client.with_credentials(Credentials::Password { eauth, username, password });
        if !self.mktoken {
            return Ok(client);
        }
        let token = client.make_token(Map::new())?.get_str("token").unwrap_or_default().to_string();
        login::save_token(config, &token)?;
        Ok(client.with_credentials(Credentials::Token(token)))
    }

    fn ask(&self) -> std::io::Result<(String, String)> {
        let username = self.username.clone().map_or_else(|| prompt("username: "), Ok)?;
        let password = match &self.password {
            Some(password) => password.clone(),
            None if std::io::stdin().is_terminal() => rpassword::prompt_password("password: ")?,
            None => prompt("password: ")?,
        };
        Ok((if username.is_empty() { login::account() } else { username }, password))
    }
}

fn prompt(question: &str) -> std::io::Result<String> {
    eprint!("{question}");
    Ok(std::io::stdin().lines().next().transpose()?.unwrap_or_default())
}
