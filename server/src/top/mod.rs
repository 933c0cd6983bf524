//! `evenkeel top`: a running server's load and keys, live in a terminal.

mod link;
mod readings;
mod view;

use std::error::Error;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use link::{Link, PASSWORD_VARIABLE, Target};
use ratatui::Terminal;
use ratatui::backend::TermionBackend;
use ratatui::termion::event::Key;
use ratatui::termion::input::TermRead;
use ratatui::termion::raw::IntoRawMode;
use ratatui::termion::screen::IntoAlternateScreen;
use readings::{Census, Pulse};
use view::View;

/// The subcommand's name.
pub const NAME: &str = "top";

const PERIOD: Duration = Duration::from_secs(1);
/// A reading is followed by a rest this many times as long, so that scans stay a small load.
const REST_FACTOR: u32 = 20;
/// How soon a change of the terminal's size shows.
const REDRAW: Duration = Duration::from_millis(250);

/// Its arguments.
pub fn command() -> Command {
    let flag = |name: &'static str, short, help: &'static str| {
        Arg::new(name).long(name).short(short).help(help)
    };
    Command::new(NAME)
        .about("Shows a running server's load and keys. Press q to leave")
        .after_help(format!("The password is read from {PASSWORD_VARIABLE}."))
        .disable_help_flag(true)
        .arg(flag("host", 'h', "The server's name or address").default_value("127.0.0.1"))
        .arg(flag("port", 'p', "Its port").value_parser(value_parser!(u16)).default_value("6379"))
        .arg(flag("socket", 's', "Its Unix socket instead").value_parser(value_parser!(PathBuf)))
        .arg(flag("user", 'u', "The user to log in as").default_value("default"))
        .arg(flag("db", 'n', "The database").value_parser(value_parser!(u32)).default_value("0"))
        .arg(Arg::new("help").long("help").action(ArgAction::Help).help("Print help"))
}

enum News {
    Pulse(link::Result<Pulse>),
    Census(link::Result<Census>),
    Quit,
}

/// Draws until the user leaves.
pub fn run(matches: &ArgMatches) -> Result<(), Box<dyn Error>> {
    let target = Target::new(matches);
    target.connect().map_err(|error| format!("{}: {error}", target.name()))?;
    if !io::stdout().is_terminal() {
        return Err("top needs a terminal; INFO and KEYSTATS give the same figures".into());
    }
    let (sender, news) = mpsc::channel();
    watch(&target, &sender, Pulse::read, News::Pulse);
    watch(&target, &sender, Census::read, News::Census);
    let screen = io::stdout().into_raw_mode()?.into_alternate_screen()?;
    thread::spawn(move || {
        let quits = |key: &Key| matches!(key, Key::Char('q') | Key::Ctrl('c') | Key::Esc);
        io::stdin().keys().map_while(Result::ok).find(quits);
        let _ = sender.send(News::Quit);
    });

    let mut terminal = Terminal::new(TermionBackend::new(screen))?;
    let mut view = View::new(format!("{}, database {}", target.name(), target.db));
    loop {
        terminal.draw(|frame| view.draw(frame))?;
        match news.recv_timeout(REDRAW) {
            Ok(News::Pulse(pulse)) => view.take_pulse(pulse),
            Ok(News::Census(census)) => view.take_census(census),
            Err(RecvTimeoutError::Timeout) => {}
            Ok(News::Quit) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

/// Takes readings on a connection of their own, and connects again after a failure.
fn watch<T: 'static>(
    target: &Target,
    sender: &Sender<News>,
    read: fn(&mut Link) -> link::Result<T>,
    wrap: fn(link::Result<T>) -> News,
) {
    let (target, sender, mut kept) = (target.clone(), sender.clone(), None);
    thread::spawn(move || {
        loop {
            let start = Instant::now();
            let link = kept.take().map_or_else(|| target.connect(), Ok);
            let reading = link.and_then(|mut link| read(&mut link).inspect(|_| kept = Some(link)));
            let rest = if reading.is_ok() { start.elapsed() * REST_FACTOR } else { PERIOD };
            if sender.send(wrap(reading)).is_err() {
                return;
            }
            thread::sleep(rest.max(PERIOD));
        }
    });
}
