//! The binary at a real pseudo-terminal.

use std::fs::File;
use std::io::Write;
use std::process::Child;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::{Belay, Gate, Model, Tap, World, can_run, says, shell};

struct Terminal {
    child: Child,
    keys: File,
    screen: Tap,
}

impl Terminal {
    /// Gives nothing if `setsid`, which makes the terminal the command's own, is missing.
    fn open(test: &str, belay: Belay) -> Option<Self> {
        can_run(test, &["setsid", "true"]).then_some(())?;
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let tty = rustix::fs::open(ptsname(&master, []).unwrap(), flags, Mode::empty()).unwrap();
        let end = || tty.try_clone().unwrap();

        let Belay(mut command) = belay.env("TERM", "xterm").under(&["setsid", "--ctty"]);
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let keys = File::from(master);
        Some(Self { child, screen: Tap::new(keys.try_clone().unwrap()), keys })
    }

    fn press(&mut self, keys: &str) {
        self.keys.write_all(keys.as_bytes()).unwrap();
    }

    fn finish(mut self) -> (Option<i32>, String) {
        let screen = self.screen.all();
        (self.child.wait().unwrap().code(), screen)
    }
}

fn unsandboxed(world: &World, model: &Model) -> Belay {
    world.belay(&["run", "Make files.", "--no-sandbox"]).model(model)
}

#[test]
fn questions_are_answered_at_the_terminal_but_not_by_typing_ahead() {
    let (world, gate) = (World::new(), Gate::new());
    let model = Model::script([
        shell("touch one").held(&gate),
        shell("touch two"),
        says("All \x1b[5mdone."),
    ]);
    let Some(mut terminal) = Terminal::open("approvals", unsandboxed(&world, &model)) else {
        return;
    };
    gate.wait();
    terminal.press("yes\n");
    terminal.screen.wait_for("yes\r\n");
    gate.release();
    for (question, answer) in [("touch one", "\n"), ("touch two", "Y\n")] {
        terminal.screen.wait_for(question);
        terminal.screen.wait_for("Approve? [y/N]");
        terminal.press(answer);
    }
    let (code, screen) = terminal.finish();
    assert_eq!(code, Some(0), "{screen}");
    assert_eq!([world.path("one").exists(), world.path("two").exists()], [false, true]);
    assert!(screen.contains("All ␛[5mdone.") && !screen.contains("\x1b[5m"), "{screen:?}");
}

#[test]
fn ctrl_c_at_a_question_suspends_and_resume_asks_again() {
    let world = World::new();
    let model = Model::script([shell("touch one"), says("Done.")]);
    let Some(mut terminal) = Terminal::open("Ctrl-C", unsandboxed(&world, &model)) else { return };
    terminal.screen.wait_for("Approve? [y/N]");
    terminal.press("\x03");
    assert_eq!(terminal.finish().0, Some(130));

    let mut terminal = Terminal::open("Ctrl-C", world.belay(&["resume", "last"])).unwrap();
    terminal.screen.wait_for("touch one");
    terminal.screen.wait_for("Approve? [y/N]");
    terminal.press("y\n");
    assert_eq!(terminal.finish().0, Some(0));
    assert!(world.path("one").exists());
}
