//! Sends `tracing` events to the console and the log, under Salt's `log_*` settings.

mod format;
mod sink;

use api::{Context as _, Result, bail};
use config::groups::Logging;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use self::format::Format;
use self::sink::Sink;

struct Destination {
    level: LevelFilter,
    format: Format,
    sink: Sink,
}

struct Log {
    destinations: [Destination; 2],
    /// Longest prefix first.
    by_module: Vec<(String, LevelFilter)>,
}

pub fn start(settings: &Logging) -> Result<()> {
    let console = Destination {
        level: level(&settings.log_level)?,
        format: Format::new(&settings.log_fmt_console, &settings.log_datefmt)
            .context(|| "setting 'log_fmt_console'")?,
        sink: Sink::Console,
    };
    let file = Destination {
        level: level(settings.log_level_logfile.as_ref().unwrap_or(&settings.log_level))?,
        format: Format::new(&settings.log_fmt_logfile, &settings.log_datefmt_logfile)
            .context(|| "setting 'log_fmt_logfile'")?,
        sink: Sink::from_settings(settings).context(|| "setting 'log_file'")?,
    };
    let granular = settings.log_granular_levels.iter().rev();
    let by_module = granular.map(|(name, it)| Ok((name.replace('.', "::"), level(it)?)));
    let log = Log { destinations: [console, file], by_module: by_module.collect::<Result<_>>()? };
    // It fails only when a log has been started already, and that one serves.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(log));
    Ok(())
}

fn level(name: &str) -> Result<LevelFilter> {
    Ok(match name.to_lowercase().as_str() {
        "quiet" | "critical" | "false" => LevelFilter::OFF,
        "error" => LevelFilter::ERROR,
        "warning" | "warn" => LevelFilter::WARN,
        "info" | "profile" => LevelFilter::INFO,
        "debug" => LevelFilter::DEBUG,
        "trace" | "garbage" | "all" => LevelFilter::TRACE,
        _ => bail!(
            "'{name}' is not a log level: use quiet, critical, error, warning, info, debug or trace"
        ),
    })
}

impl Log {
    fn most_verbose(&self) -> LevelFilter {
        self.destinations[0].level.max(self.destinations[1].level)
    }
}

impl<S: Subscriber> Layer<S> for Log {
    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.most_verbose())
    }

    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        let own = self.by_module.iter().find(|(prefix, _)| metadata.target().starts_with(prefix));
        *metadata.level() <= own.map_or(self.most_verbose(), |(_, level)| *level)
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (metadata, mut message) = (event.metadata(), Message::default());
        event.record(&mut message);
        let message = message.text + &message.fields;
        let message = mask::current().text(&message);
        for to in self.destinations.iter().filter(|to| *metadata.level() <= to.level) {
            to.sink.write(*metadata.level(), &to.format.line(metadata, &message));
        }
    }
}

#[derive(Default)]
struct Message {
    text: String,
    fields: String,
}

impl Visit for Message {
    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        match field.name() {
            "message" => self.text = format!("{value:?}"),
            name => self.fields += &format!(" {name}={value:?}"),
        }
    }
}
