//! PostgreSQL and MySQL, through their command-line clients: functions and states.
//!
//! SQL goes to the client's standard input and passwords never to its arguments. Every name and
//! value in a statement is quoted or checked against a list.

mod common;
mod mysql;
mod postgres;

use api::Module;

pub static MODULES: &[Module] = &[postgres::MODULE, mysql::MODULE];

#[rustfmt::skip]
pub static STATES: &[Module] = &[
    mysql::database::STATES,
    mysql::grants::STATES,
    mysql::user::STATES,
    postgres::cluster::INITDB_STATES,
    postgres::cluster::STATES,
    postgres::database::STATES,
    postgres::extension::STATES,
    postgres::language::STATES,
    postgres::privileges::STATES,
    postgres::role_states::GROUP_STATES,
    postgres::role_states::USER_STATES,
    postgres::schema::STATES,
    postgres::tablespace::STATES,
];
