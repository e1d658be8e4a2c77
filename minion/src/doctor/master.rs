//! The way to one master: its name, its port, the sign-in and the port for jobs.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};

use config::Config;
use proto::native::Intent;
use proto::zmtp::{Client, Endpoint};
use proto::{Error, keyfile};

use super::{Finding, Listener, fingerprint, quoted};
use crate::identity::Identity;
use crate::masters;
use crate::sign_in::{Admitted, Attempt, Denial};

/// Without an identity it stops before the sign-in. The error is the first obstacle.
pub fn visit(
    config: &Config,
    endpoint: &Endpoint,
    identity: Option<&Identity>,
    tell: Listener,
) -> Result<(), Finding> {
    let addresses = resolve(config, endpoint)?;
    let listed: Vec<_> = addresses.iter().map(|address| address.ip().to_string()).collect();
    if listed != [endpoint.host.as_str()] {
        tell(Finding::fine(format!(
            "The master's name {} is {}.",
            endpoint.host,
            listed.join(", ")
        )));
    }
    let mut client = Client::new(endpoint.clone(), masters::limits(config));
    client.connect().map_err(|error| unreachable(endpoint, &error))?;
    tell(Finding::fine(format!("A master answers at {endpoint}.")));
    let Some(identity) = identity else { return Ok(()) };
    match sign_in(identity, &mut client).map_err(|denial| explain(identity, denial))? {
        Admitted::Native(_) => {
            tell(Finding::fine("The master accepts this minion, in native mode."))
        }
        Admitted::Salt(admission) => {
            tell(Finding::fine("The master accepts this minion, on Salt's wire."));
            let port = masters::publish_port(config, admission.publish_port);
            tell(check_job_port(config, &addresses, port));
        }
    }
    Ok(())
}

fn resolve(config: &Config, endpoint: &Endpoint) -> Result<Vec<SocketAddr>, Finding> {
    let found = (endpoint.host.as_str(), endpoint.port).to_socket_addrs();
    found.map(Iterator::collect).map_err(|error| {
        let remedy = match config.place_of("master") {
            Some(place) => {
                format!("Correct 'master' at {place}, or add the name to DNS or /etc/hosts.")
            }
            None => format!("That is the default name. Set 'master' in {}.", config.file.display()),
        };
        let text = format!("The master's name '{}' does not resolve: {error}.", endpoint.host);
        Finding::problem(text, remedy)
    })
}

fn unreachable(endpoint: &Endpoint, error: &Error) -> Finding {
    match error {
        Error::Io(error) if error.kind() == ErrorKind::ConnectionRefused => Finding::problem(
            format!("Nothing listens at {endpoint}."),
            "Start the master. If it is running, check its 'interface', and that its 'ret_port' is \
             this minion's 'master_port'.",
        ),
        Error::Transport(_) | Error::Closed => Finding::problem(
            format!("What answers at {endpoint} is not a master's port for requests: {error}"),
            "Set 'master_port' to the master's 'ret_port', usually 4506, and not to its 'publish_port'.",
        ),
        _ => Finding::problem(
            format!("No master answers at {endpoint}: {error}."),
            format!(
                "Check that the host is up, and that every firewall lets TCP port {} through.",
                endpoint.port
            ),
        ),
    }
}

/// As a call, and with nothing sent after the reply, so the master takes no note of a native key.
fn sign_in(identity: &Identity, client: &mut Client) -> Result<Admitted, Denial> {
    let attempt = Attempt::new(identity, Intent::CALL)?;
    let reply = client.request(&attempt.frame(), identity.config.link.auth_timeout)?;
    attempt.finish(client.endpoint(), &reply)
}

fn explain(identity: &Identity, denial: Denial) -> Finding {
    let id = quoted(&identity.id);
    match denial {
        Denial::Pending => Finding::problem(
            "The master has not accepted this minion's key yet.",
            format!(
                "On the master, see that this prints the fingerprint above: salt-key --finger {id}\n\
                 Then accept the key: salt-key --accept {id}"
            ),
        ),
        Denial::Rejected { .. } => Finding::problem(
            "The master has rejected or denied this minion's key.",
            format!(
                "On the master, see under which heading the fingerprint above is: salt-key --finger {id}\n\
                 Rejected: accept it after all with: salt-key --include-rejected --accept {id}\n\
                 Denied: another key has this id. Give this host its own 'id' or, if it replaces the \
                 other, run: salt-key --delete {id}\n\
                 Then restart the minion."
            ),
        ),
        Denial::Full => Finding::problem(
            "The master has as many minions as it takes.",
            "Raise its 'max_minions', or delete the keys of hosts that are gone.",
        ),
        Denial::Barred(why) => Finding::problem(
            format!("The master has accepted the key, and keeps the minion out: {why}"),
            "The minion gets in at its next try, once that is mended.",
        ),
        Denial::Untrusted(why) => Finding::problem(why, how_to_compare_keys(identity)),
        Denial::Failed(error) => Finding::problem(
            format!("The sign-in failed: {error}."),
            "See the master's log. If the master is only busy, raise this minion's 'auth_timeout'.",
        ),
    }
}

fn how_to_compare_keys(identity: &Identity) -> String {
    let stored = keyfile::read_public(&identity.master_key_file()).ok().flatten();
    let stored = stored.map(|key| {
        format!(
            "The master's key that is stored here has {}.\n",
            fingerprint(&identity.config, &key)
        )
    });
    format!(
        "{}On the real master, this prints its fingerprint: salt-key --finger master.pub",
        stored.unwrap_or_default()
    )
}

fn check_job_port(config: &Config, addresses: &[SocketAddr], port: u16) -> Finding {
    let patience = masters::limits(config).handshake;
    let dial = |address: &SocketAddr| {
        TcpStream::connect_timeout(&SocketAddr::new(address.ip(), port), patience).is_ok()
    };
    match addresses.iter().any(dial) {
        true => Finding::fine(format!("Its port {port}, which carries jobs, is open.")),
        false => Finding::problem(
            format!("Its port {port} cannot be reached, so the minion would get no jobs."),
            "Let that TCP port through every firewall. If it is forwarded under another number, \
             set this minion's 'publish_port'.",
        ),
    }
}
