//! Firewalls, SELinux, LVM, Apache and RabbitMQ, through their own commands: functions and states.

mod apache;
mod firewalld;
mod iptables;
mod lvm;
mod rabbitmq;
mod selinux;

use api::Module;

#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    apache::MODULE,
    firewalld::MODULE,
    iptables::MODULE,
    lvm::MODULE,
    rabbitmq::MODULE,
    selinux::MODULE,
];

#[rustfmt::skip]
pub static STATES: &[Module] = &[
    apache::CONF_STATES,
    apache::MODULE_STATES,
    apache::SITE_STATES,
    firewalld::states::STATES,
    iptables::states::STATES,
    lvm::states::STATES,
    rabbitmq::states::USER_STATES,
    rabbitmq::states::VHOST_STATES,
    selinux::STATES,
];
