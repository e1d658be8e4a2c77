//! Acts on the other masters' messages, in their order.

use std::sync::atomic::Ordering;

use api::Result;
use proto::event::Event;
use store::postgres::{Mail, Message};

use super::{BEAT, Node, Trouble, calls, jobs};
use crate::master::Master;

pub async fn run(node: Node) -> Result<()> {
    let mut trouble = Trouble::with("hear the other masters");
    loop {
        let (reader, is_resuming) = (node.clone(), trouble.is_on);
        match trouble.note(node.work(move |_, _| read_page(&reader, is_resuming)).await) {
            Some(true) => {}
            Some(false) => {
                drop(tokio::time::timeout(BEAT, node.cluster.bells.messages.notified()).await)
            }
            None => tokio::time::sleep(BEAT).await,
        }
    }
}

/// Returns whether there was anything. A message that needs the store and fails is read again.
fn read_page(node: &Node, is_resuming: bool) -> Result<bool> {
    let (database, read_up_to) = (&node.cluster.database, &node.cluster.read_up_to);
    if is_resuming {
        // The database may now be a backup or a replica that had not got as far as we have.
        read_up_to.fetch_min(database.end_of_mail()?, Ordering::Relaxed);
    }
    let page = database.mail(read_up_to.load(Ordering::Relaxed))?;
    let has_any = !page.is_empty();
    for Mail { number, message } in page {
        message.map(|message| act_on(node, message)).transpose()?;
        read_up_to.store(number, Ordering::Relaxed);
    }
    Ok(has_any)
}

fn act_on(node: &Node, message: Message) -> Result<()> {
    let master = &*node.master;
    match message {
        Message::Job(notice) => return jobs::take(master, &notice),
        Message::Refreshed(id) => {
            return master.roster.get(&id).map_or(Ok(()), |it| it.load_data(master));
        }
        Message::Event { tag, data } => show(master, &Event { tag, data }),
        Message::Call(call) => calls::take(node, call),
    }
    Ok(())
}

/// The master that fired it has counted it and reacted to it.
pub fn show(master: &Master, event: &Event) {
    master.meetings.hear(&event.tag, &event.data);
    master.bus.fire(event);
    // On Salt's wire only a return shows that an ephemeral minion is still there.
    let answerer = event.tag.strip_prefix("salt/job/").and_then(|it| it.split_once("/ret/"));
    if let Some(member) = answerer.and_then(|(_, id)| master.roster.get(id)) {
        drop(member.visits.begin());
    }
}
