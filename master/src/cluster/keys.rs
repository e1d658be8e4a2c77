//! Keeps this master's key folders and the database's copy of them the same.

use std::time::{Duration, Instant};

use api::Result;

use super::{BEAT, Cluster, Node, Trouble};
use crate::master::Master;
use crate::native::marks;
use crate::roster::{self, Changes};

/// How long a change in the folders may go unnoticed.
const GLANCE: Duration = Duration::from_millis(50);

pub async fn run(node: Node) -> Result<()> {
    let mut trouble = Trouble::with("share keys with the other masters");
    loop {
        if trouble.note(exchange(&node).await).is_none() {
            tokio::time::sleep(BEAT).await;
        }
        let since = Instant::now();
        while since.elapsed() < BEAT
            && !node.cluster.key_mirror.lock().has_local_changes()
            && tokio::time::timeout(GLANCE, node.cluster.bells.keys.notified()).await.is_err()
        {
        }
    }
}

async fn exchange(node: &Node) -> Result<()> {
    node.work(|_, cluster| cluster.key_mirror.lock().exchange(&cluster.database)).await?;
    roster::catch_up(&node.master, Changes::default()).await?;
    node.work(load_marks).await
}

/// The roster notices a mark that goes, but expects to have made all that come.
fn load_marks(master: &Master, cluster: &Cluster) -> Result<()> {
    let marked = std::mem::take(&mut cluster.key_mirror.lock().newly_marked);
    for member in marked.iter().filter_map(|id| master.roster.get(id)) {
        marks::load(&master.config, &member);
    }
    Ok(())
}
