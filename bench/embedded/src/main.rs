//! Every goal as a ratio, in one short run. Arguments narrow it to some sections or some contenders.

mod memory;

use std::process::ExitCode;
use std::time::Duration;

use evenkeel_embedded_bench::calls::{CACHES, LOADS, Load, SIZES, THREADS};
use evenkeel_embedded_bench::stores::{CONTESTS, SHAPES, Store};
use evenkeel_embedded_bench::timed;

const SECTIONS: [&str; 6] = ["10k", "10M", "kernel", "synced", "memory", "hits"];
const PEERS: [&str; 5] = ["quick_cache", "dashmap", "moka", "fjall", "redb"];
const TURN: Duration = Duration::from_millis(60);
const ROUNDS: usize = 7;

/// Each contender's figure, of which less is better. Evenkeel's comes first.
type Figures = Vec<(&'static str, f64)>;
/// Evenkeel should be so many times better than the best of these.
type Goal = (&'static [&'static str], f64);

/// The words on the command line.
struct Choice(Vec<String>);

impl Choice {
    /// If none of a kind is named, all are wanted.
    fn wants(&self, name: &str) -> bool {
        let is_named = |name: &&str| self.0.iter().any(|word| word == name);
        let kind = [&SECTIONS[..], &PEERS].into_iter().find(|kind| kind.contains(&name));
        is_named(&name) || kind.is_none_or(|kind| !kind.iter().any(is_named))
    }

    fn among<T: Copy>(&self, all: &[(&'static str, T)]) -> Vec<(&'static str, T)> {
        all.iter().copied().filter(|(name, _)| self.wants(name)).collect()
    }
}

/// The median nanoseconds of a call. The contenders take turns, so that noise hits them alike.
fn race<T: Sync>(
    threads: u64,
    contenders: &[(&'static str, T)],
    run: impl Fn(&T, u64) + Sync,
) -> Figures {
    let time = |contender, calls| timed(threads, calls, |share| run(contender, share));
    let mut turns = Vec::new();
    for (_, contender) in contenders {
        let mut counts =
            std::iter::successors(Some(threads), |calls| Some(calls + calls.div_ceil(2)));
        let calls = counts.find(|calls| (0..2).all(|_| time(contender, *calls) >= TURN));
        turns.push((contender, calls.expect("enough calls fill a turn"), Vec::new()));
    }
    for _ in 0..ROUNDS {
        for (contender, calls, times_ns) in &mut turns {
            times_ns.push(time(contender, *calls).as_nanos() as f64 / *calls as f64);
        }
    }
    let medians = turns.into_iter().map(|(_, _, mut times_ns)| {
        times_ns.sort_by(f64::total_cmp);
        times_ns[ROUNDS / 2]
    });
    contenders.iter().map(|(name, _)| *name).zip(medians).collect()
}

fn report(title: &str, unit: &str, figures: &Figures, goals: &[Goal]) {
    let each = figures.iter().map(|(name, figure)| format!("{name} {figure:.1}"));
    print!("{title:<14} {unit}: {}", each.collect::<Vec<_>>().join(", "));
    for (peers, goal) in goals {
        let rivals = figures.iter().filter(|(name, _)| peers.contains(name));
        if let Some((name, best)) = rivals.min_by(|one, other| one.1.total_cmp(&other.1)) {
            let ratio = best / figures[0].1;
            let verdict = if ratio >= *goal { "met" } else { "MISSED" };
            print!(" | {ratio:.2}x {name}, goal {goal}x {verdict}");
        }
    }
    println!();
}

fn calls(choice: &Choice) {
    for (size, entries) in choice.among(&SIZES) {
        let filled = choice.among(&CACHES).into_iter().map(|(name, fill)| (name, fill(entries)));
        let callers: Vec<_> = filled.collect();
        for threads in THREADS {
            for (mix, load) in LOADS {
                let goals: &[Goal] = match load {
                    Load::Mixed { .. } => &[(&["quick_cache"], 1.0), (&["moka"], 3.0)],
                    Load::Batched if size == "10M" => &[(&PEERS, 2.0)],
                    Load::Batched => &[],
                };
                let figures = race(threads, &callers, |caller, calls| caller(load, calls));
                report(&format!("{size}/{threads}t/{mix}"), "ns", &figures, goals);
            }
        }
    }
}

fn logged(choice: &Choice) {
    for (durability, stores) in choice.among(&CONTESTS) {
        for (threads, batch_keys) in SHAPES {
            let opened =
                choice.among(stores).into_iter().map(|(name, open)| (name, Store::new(open)));
            let stores: Vec<_> = opened.collect();
            let figures = race(threads, &stores, |store, commits| store.write(batch_keys, commits));
            report(
                &format!("{durability}/{threads}t/{batch_keys}"),
                "ns",
                &figures,
                &[(&PEERS, 2.0)],
            );
        }
    }
}

fn resident(choice: &Choice) {
    let names = || choice.among(&CACHES).into_iter().map(|(name, _)| name);
    if choice.wants("memory") {
        let figures = names().map(|name| (name, memory::overhead(name))).collect();
        report("memory", "bytes beyond the payload", &figures, &[(&PEERS, 2.0)]);
    }
    if choice.wants("hits") {
        let runs = names().filter_map(|name| Some((name, memory::hits(name)?)));
        let (misses, sizes) =
            runs.map(|(name, (percent, mib))| ((name, 100.0 - percent), (name, mib))).unzip();
        report("hits", "% missed", &misses, &[(&["moka"], 1.0)]);
        report("", "MiB resident", &sizes, &[]);
    }
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let is_known = |word: &&String| SECTIONS.iter().chain(&PEERS).any(|known| known == word);
    if let [flag, what, name, size] = &words[..]
        && flag == memory::CHILD
    {
        memory::run_as_child(what, name, size);
    } else if let Some(word) = words.iter().find(|word| !is_known(word)) {
        eprintln!("{word:?} is neither a section, {SECTIONS:?}, nor a peer, {PEERS:?}.");
        return ExitCode::from(2);
    } else {
        let choice = Choice(words);
        [calls, logged, resident].iter().for_each(|section| section(&choice));
    }
    ExitCode::SUCCESS
}
