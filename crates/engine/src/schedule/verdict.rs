//! What a state's finished requisites mean for it.

use super::Summary;
use crate::Requisite;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Run {
        watch_fired: bool,
    },
    RequisiteFailed,
    /// No target of its `prereq` is going to change.
    NothingAhead,
    /// Its `onfail` is not met.
    NothingFailed,
    /// No target of its `onchanges` has changed.
    NothingChanged,
}

/// Judges each kind of requisite as a group, then lets the strongest objection win.
pub fn judge(needs: &[(Requisite, Summary)]) -> Verdict {
    use Requisite::*;
    let any = |kinds: &[Requisite], holds: fn(&Summary) -> bool| {
        needs.iter().any(|(kind, summary)| kinds.contains(kind) && holds(summary))
    };
    let failed = |it: &Summary| it.result == Some(false);
    let succeeded = |it: &Summary| it.result == Some(true);
    let changed = |it: &Summary| it.changed && it.result != Some(false);
    // A state that was itself skipped neither satisfies an `_any` nor sets off an `onfail`.
    let satisfies = |it: &Summary| it.ran && it.result != Some(false);
    let sets_off = |it: &Summary| it.ran && it.result != Some(true);

    let none_satisfied = |kind| any(&[kind], failed) && !any(&[kind], satisfies);
    let none_set_off = |kind| any(&[kind], succeeded) && !any(&[kind], sets_off);
    let onchanges = [Onchanges, OnchangesAny];
    let watch_fired = any(&[Watch, WatchAny], changed);
    let onfail_unmet =
        none_set_off(Onfail) || none_set_off(OnfailAny) || any(&[OnfailAll], succeeded);

    if any(&[Require, Watch, Prereq], failed)
        || none_satisfied(RequireAny)
        || none_satisfied(WatchAny)
    {
        Verdict::RequisiteFailed
    } else if any(&[Prereq], succeeded) {
        match any(&[Prereq], |it| it.result.is_none()) {
            true => Verdict::Run { watch_fired: false },
            false => Verdict::NothingAhead,
        }
    } else if onfail_unmet && !(watch_fired && any(&onchanges, changed)) {
        Verdict::NothingFailed
    } else if any(&onchanges, |_| true) && !any(&onchanges, changed) {
        Verdict::NothingChanged
    } else {
        Verdict::Run { watch_fired }
    }
}
