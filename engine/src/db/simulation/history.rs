//! What the clients wrote, and how much of it they were promised.

use std::collections::BTreeMap;

use rand::Rng;
use rand::rngs::SmallRng;

pub const KEYS: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

pub type State = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crash {
    Kill,
    PowerCut,
}

#[derive(Clone)]
pub struct History {
    /// The state after each number of commands.
    states: Vec<State>,
    survives_kill: usize,
    survives_power_cut: usize,
}

impl History {
    pub fn new() -> Self {
        Self { states: vec![State::new()], survives_kill: 0, survives_power_cut: 0 }
    }

    pub fn commands(&self) -> usize {
        self.states.len() - 1
    }

    pub fn changed_anything(&self, command: usize) -> bool {
        self.states[command] != self.states[command - 1]
    }

    /// Makes up the next write. Most of them give another result if they are replayed twice.
    pub fn extend(&mut self, rng: &mut SmallRng) -> Vec<String> {
        let mut state = self.states[self.commands()].clone();
        let [first, second] = [(); 2].map(|()| KEYS[rng.random_range(0..KEYS.len())].to_owned());
        let text = format!("{:x}.", rng.random::<u16>());
        let command = match rng.random_range(0..100) {
            0 => {
                state.clear();
                "FLUSHALL".to_owned()
            }
            1..10 => {
                state.retain(|key, _| *key != first && *key != second);
                format!("DEL {first} {second}")
            }
            10..30 => {
                state.extend([&first, &second].map(|key| (key.clone(), text.clone())));
                format!("MSET {first} {text} {second} {text}")
            }
            30..45 if state.contains_key(&first) => {
                let value = state.remove(&first).unwrap();
                state.insert(second.clone(), value);
                format!("RENAME {first} {second}")
            }
            _ => {
                state.entry(first.clone()).or_default().push_str(&text);
                format!("APPEND {first} {text}")
            }
        };
        self.states.push(state);
        command.split(' ').map(str::to_owned).collect()
    }

    /// Notes that so many commands must survive this kind of crash.
    pub fn promise(&mut self, crash: Crash, commands: usize) {
        self.survives_kill = self.survives_kill.max(commands);
        if crash == Crash::PowerCut {
            self.survives_power_cut = self.survives_power_cut.max(commands);
        }
    }

    /// Lowers the promises to those that hold across this crash.
    pub fn crash(&mut self, crash: Crash) {
        if crash == Crash::PowerCut {
            self.survives_kill = self.survives_power_cut;
        }
    }

    /// Goes back to a recovered state, which must be a prefix that holds all that was promised.
    pub fn resume_at(&mut self, recovered: &State) -> Result<(), String> {
        let commands = self.states.iter().rposition(|state| state == recovered);
        let commands = commands.ok_or(format!("{recovered:?} is no prefix of the history"))?;
        if commands < self.survives_kill {
            return Err(format!(
                "{commands} commands came back, of {} promised",
                self.survives_kill
            ));
        }
        self.states.truncate(commands + 1);
        self.survives_kill = commands;
        Ok(())
    }
}
