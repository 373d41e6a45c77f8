//! The live table. In a terminal it is redrawn in place; elsewhere it is printed when it has news.

use std::io::{self, Write};
use std::process::exit;

use agent_state::{Alert, Health, MonitorState};
use console::{Term, style, truncate_str};

use crate::agents::latency_metric;

pub(crate) struct Table {
    title: String,
    term: Term,
    shown: Option<MonitorState>,
}

impl Table {
    pub(crate) fn new(title: String) -> Self {
        Self { title, term: Term::buffered_stdout(), shown: None }
    }

    /// Ends the process when nobody is reading any more.
    pub(crate) fn draw(&mut self, state: &MonitorState) {
        if self.write(state).is_err() {
            exit(0);
        }
    }

    fn write(&mut self, state: &MonitorState) -> io::Result<()> {
        if self.term.is_term() {
            let (height, width) = self.term.size();
            self.term.move_cursor_to(0, 0)?;
            self.term.clear_to_end_of_screen()?;
            for line in self.lines(state).iter().take(usize::from(height).saturating_sub(1)) {
                writeln!(self.term, "{}", truncate_str(line, width.into(), "…"))?;
            }
        } else if self.has_news(state) {
            let lines = self.lines(state).join("\n");
            writeln!(self.term, "{lines}\n")?;
            self.shown = Some(state.clone());
        }
        self.term.flush()
    }

    fn has_news(&self, state: &MonitorState) -> bool {
        let shown = self.shown.as_ref();
        shown.is_none_or(|shown| shown.services != state.services || shown.alerts != state.alerts)
    }

    fn lines(&self, state: &MonitorState) -> Vec<String> {
        let checked = state.last_check.map_or("never".to_owned(), |at| format!("{at:.0}"));
        let mut lines = vec![self.title.clone(), format!("Last check: {checked}")];
        let width = state.services.keys().map(String::len).max().unwrap_or(0);
        for (name, health) in &state.services {
            let health = match health {
                Health::Healthy => style("healthy  ").green(),
                Health::Degraded => style("degraded ").yellow(),
                Health::Unhealthy => style("unhealthy").red(),
            };
            let latency = state.metrics.get(&latency_metric(name)).copied().unwrap_or_default();
            lines.push(format!("  {name:width$}  {health}  {latency:7.1} ms"));
        }
        lines.push(format!("Alerts: {}", state.alerts.len()));
        lines.extend(state.alerts.iter().map(|Alert { service, severity, message, .. }| {
            // A model's words must not steer the terminal.
            format!("  {severity:?} {service}: {}", message.replace(char::is_control, " "))
        }));
        lines
    }
}
