//! Meetings, played out move by move.

use std::sync::Arc;
use std::time::{Duration, Instant};

use value::{Map, Value, list, map};

use crate::*;

const SILENCE: Duration = Duration::from_secs(30);
const OK: Outcome = Outcome { result: Some(true), changed: false };

/// `a,b:id` asks about `id` on `a` and `b`.
fn question(text: &str) -> Question {
    let (tgt, id) = text.split_once(':').unwrap();
    Question { tgt: tgt.into(), tgt_type: "list".into(), id: id.into() }
}

/// IDs in run order. `id>a:other` waits for `other` on `a`, and holds up all that follows it.
fn plan(text: &str) -> Plan {
    let (mut plan, states) = (Plan::default(), text.split(' ').count());
    for (index, state) in text.split(' ').enumerate() {
        let (id, asked) = state.split_once('>').unwrap_or((state, ""));
        plan.ids.push(id.into());
        if !asked.is_empty() {
            let (by, keyword, holds) = (id.into(), "require".into(), (index..states).collect());
            plan.waits.push(Wait { question: question(asked), by, keyword, holds });
        }
    }
    plan
}

fn ending(returned: impl Into<Value>) -> Ending {
    Ending::of(&map! { "return" => returned })
}

fn results(ids: &[(&str, bool)]) -> Ending {
    let state = |&(id, result): &(&str, bool)| {
        (format!("test_|-{id}_|-{result}_|-nop"), map! { "result" => result })
    };
    ending(ids.iter().map(state).collect::<Map>())
}

struct Play {
    meeting: Meeting,
    now: Instant,
}

impl Play {
    fn new(minions: &str) -> Self {
        let mut meeting = Meeting::new(SILENCE);
        meeting.sent_to(minions.split(' '));
        Self { meeting, now: Instant::now() }
    }

    /// Every message and reply goes through its form on the wire.
    fn say(&mut self, minion: &str, message: &Message) -> Reply {
        let message = Message::parse(message.to_map()).unwrap();
        for question in message.questions() {
            let targets = question.tgt.split(',').filter(|it| !it.is_empty()).map(Arc::from);
            self.meeting.learn(question, Ok(targets.collect()));
        }
        let reply = match message {
            Message::Ask(ask) => self.meeting.ask(minion, &ask, self.now).0,
            Message::Tell(tell) => self.meeting.tell(minion, tell, self.now),
        };
        assert_eq!(Value::from(reply.to_map()).to(), Ok(reply.clone()));
        reply
    }

    fn tell(&mut self, minion: &str, states: Option<&str>, finished: &[(&str, Outcome)]) -> Reply {
        let finished = finished.iter().map(|(id, outcome)| (id.to_string(), *outcome)).collect();
        self.say(minion, &Message::Tell(Tell { plan: states.map(plan), finished }))
    }

    fn ask(&mut self, minion: &str, asked: &str) -> String {
        let ask = Ask { questions: vec![question(asked)], is_starting: true, hold: Duration::ZERO };
        match self.say(minion, &Message::Ask(ask)) {
            Reply::Answers(answers) => match &answers[0] {
                it if !it.is_joined => "open".into(),
                it if !it.is_complete() => format!("waits for {}", it.pending),
                it if !it.faults.is_empty() => it.faults.to_string(),
                it if !it.failed.is_empty() => format!("failed on {}", it.failed),
                _ => "done".into(),
            },
            Reply::Cycle(path) => path,
            other => panic!("{other:?}"),
        }
    }

    fn after(&mut self, seconds: u64) -> String {
        self.now += Duration::from_secs(seconds);
        self.meeting.check_on_minions(self.now).join(" ")
    }
}

#[test]
fn a_question_is_answered_when_every_target_has_finished_the_id() {
    let mut play = Play::new("web a b idle");
    assert_eq!(play.ask("web", "a,b:db"), "open");
    assert_eq!((play.after(0), play.after(0)), ("a b".into(), String::new()));
    let beat = Duration::from_secs(5);
    let heard = Reply::Heard { has_plan: true, wanted: vec!["db".into()], beat };
    assert_eq!(play.tell("a", Some("db more"), &[("db", OK)]), heard);
    play.tell("b", Some("db"), &[]);
    assert_eq!(play.ask("web", "a,b:db"), "waits for b");
    play.tell("b", None, &[("db", Outcome { result: Some(false), changed: true })]);
    assert_eq!(play.ask("web", "a,b:db"), "failed on b");
}

#[test]
fn cycles_are_found_through_each_minions_own_order() {
    for (plans, expected) in [
        (["x>b:y", "y>a:x", "z"], "a:x -(require)-> b:y -(require)-> a:x"),
        (
            ["x>b:y late", "w>a:late y", "z"],
            "a:late -(runs after)-> a:x -(require)-> b:y -(runs after)-> b:w -(require)-> a:late",
        ),
        (["x>b:y", "y>c:z", "z>b:y"], "b:y -(require)-> c:z -(require)-> b:y"),
        (["x>b:y", "y>b:y", "z"], "b:y -(require)-> b:y"),
        (["early x>b:y", "y>a:early", "z"], "waits for b"),
        (["x>b:y", "y w>a:x", "z"], "waits for b"),
        (["x>b:y", "y>unsent:z", "z"], "waits for b"),
        (["x>b:y", "y>silent:z", "z"], "open"),
    ] {
        let mut play = Play::new("a b c silent");
        for (minion, states) in ["a", "b", "c"].into_iter().zip(plans) {
            play.tell(minion, Some(states), &[]);
        }
        assert_eq!(play.ask("a", "b:y"), expected, "{plans:?}");
    }
}

#[test]
fn a_cycle_is_refused_also_to_the_minion_that_asks_last() {
    let mut play = Play::new("a b");
    play.tell("a", Some("x>b:y"), &[]);
    play.tell("b", Some("y>a:x"), &[]);
    let path = play.ask("a", "b:y");
    play.meeting.returned("a", ending(list![&path]));
    assert_eq!(play.ask("b", "a:x"), path);
}

#[test]
fn each_way_of_never_finishing_has_its_reason() {
    let mut play = Play::new("web salt lacks broken halted partial earlier");
    let now = play.now;
    play.meeting.returned("salt", results(&[("db", true)]));
    play.meeting.returned("earlier", results(&[("db", true), ("db", false)]));
    assert_eq!(play.ask("web", "salt,earlier:db"), "waits for salt, earlier");
    play.meeting.answered_summons("salt", &"'saltutil.report_job' is not available.".into(), now);
    play.meeting.returned("broken", ending(list!["Rendering SLS failed"]));
    for minion in ["broken", "earlier"] {
        play.meeting.answered_summons(minion, &map! { "running" => false }.into(), now);
    }
    play.tell("lacks", Some("other"), &[]);
    play.tell("halted", Some("first db"), &[]);
    play.meeting.returned("halted", results(&[("first", false)]));
    let (cut_short, half) = (Finished::default(), map! { "a_|-db" => map! { "result" => true } });
    cut_short.set(vec![("first".into(), OK)]);
    let mut fields = map! { "return" => half };
    fields.extend(cut_short.field());
    play.meeting.returned("partial", Ending::of(&fields));
    play.meeting.runs_sylvite("partial");
    for (asked, reason) in [
        (":db", "the target matches no minion"),
        ("stranger:db", "the target matches a minion that is outside this job"),
        ("salt:db", "salt is a Salt minion"),
        ("lacks:db", "lacks has no state with the ID 'db'"),
        ("broken:db", "broken gave no results"),
        ("halted:db", "halted ended its run before 'db' had finished"),
        ("partial:db", "partial has no state with the ID 'db', or ended its run before it"),
        ("partial:first", "done"),
        ("earlier:db", "failed on earlier"),
        ("earlier:other", "earlier has no state with the ID 'other'"),
    ] {
        let answer = play.ask("web", asked);
        assert!(answer.starts_with(reason), "{asked}: {answer}");
    }
}

#[test]
fn a_silent_minion_is_summoned_again_and_then_given_up() {
    let mut play = Play::new("web db");
    play.ask("web", "db:x");
    assert_eq!([0, 9, 1, 4, 1].map(|seconds| play.after(seconds)), ["db", "", "db", "", "db"]);
    play.tell("db", Some("x"), &[]);
    play.after(29);
    assert_eq!(play.ask("web", "db:x"), "waits for db");
    assert_eq!(play.after(1), "");
    assert_eq!(play.ask("web", "db:x"), "db does not answer");
}

#[test]
fn a_minion_whose_turn_is_to_come_is_waited_for() {
    let mut play = Play::new("web");
    play.meeting.expect(["web", "db"]);
    assert_eq!((play.ask("web", "db:x"), play.after(99)), ("open".into(), String::new()));
    play.meeting.sent_to(["db"]);
    assert_eq!(play.after(0), "db");
}

#[test]
fn outcomes_count_only_beside_a_plan_that_has_their_ids() {
    let mut play = Play::new("web db");
    let reply = play.tell("db", None, &[("x", OK)]);
    assert!(matches!(reply, Reply::Heard { has_plan: false, .. }));
    play.tell("db", Some("x"), &[("made_up", OK)]);
    assert_eq!(play.ask("web", "db:x"), "waits for db");
    assert_eq!(play.ask("web", "db:made_up"), "db has no state with the ID 'made_up'");
}

#[test]
fn an_answer_about_a_thousand_minions_stays_small() {
    let names: Vec<_> = (0..1000).map(|number| format!("m{number}")).collect();
    let mut play = Play::new(&names.join(" "));
    names.iter().for_each(|minion| drop(play.tell(minion, Some("x"), &[])));
    assert_eq!(
        play.ask("m0", &format!("{}:x", names.join(","))),
        "waits for m0, m1, m2 and 997 more"
    );
}

#[test]
fn malformed_messages_are_errors() {
    for message in [
        map! { "ask" => "text" },
        map! { "ask" => list![map! { "tgt" => "a" }], "hold" => 1 },
        map! { "ask" => list![], "hold" => -1 },
        map! { "ask" => vec![question("a:b").to_map(); 1001], "hold" => 1 },
        map! { "plan" => map! { "ids" => list![list![]] } },
        map! { "finished" => list![1] },
    ] {
        assert!(Message::parse(message).is_err());
    }
}
