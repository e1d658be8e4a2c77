use std::path::PathBuf;

use value::Value;

use crate::setting::settings;

settings! {
    /// Output
    pub struct Output for Minion, Master {
        /// The outputter to use in place of each function's own.
        output: Option<String> = (),
        /// The indent of `json`, `yaml` and `pprint` output. Below 0 it means one line, and
        /// `pretty` sorts JSON's keys.
        output_indent: Value = (),
        /// A file to write output to, in place of standard output.
        output_file: Option<PathBuf> = (),
        /// Adds to `output_file` rather than replacing it.
        output_file_append: bool = false,
        /// How many spaces `nested` output starts from.
        nested_indent: u16 = 0,
        /// Whether to use colour, or the name of the one colour to use. Unset, a terminal gets colour.
        color: Value = (),
        /// Uses colour even in a pipe.
        force_color: bool = false,
        /// Uses no colour.
        no_color: bool = false,
        /// A YAML file that maps colour names, such as `LIGHT_RED`, to terminal codes.
        color_theme: Option<PathBuf> = (),
        /// On a terminal, shows what a state run is doing while it goes on.
        live_progress: bool = true,
        /// Shows the escape character in what minions return as `?`.
        strip_colors: bool = true,
        /// How states are shown: `full`, `terse`, `mixed`, `changes` or `filter`. With `_id` after it,
        /// a state is named by its ID.
        state_output: String = "full",
        /// Shows the states that succeeded and changed nothing.
        state_verbose: bool = true,
        /// Shows only the states that changed something or did not succeed.
        state_output_diff: bool = false,
        /// Shows when each state started and how long it took.
        state_output_profile: bool = true,
        /// Adds the shares that succeeded and failed to the summary.
        state_output_pct: bool = false,
        /// Shows the states that share an ID and a result as one.
        state_compress_ids: bool = false,
        /// Lines terse states up in columns, or gives a format string for them.
        state_tabular: Value = false,
        /// The results (`True`, `False`, `None`) that `state_output: filter` shows on one line.
        state_output_terse: Value = (),
        /// The results that `state_output: filter` leaves out.
        state_output_exclude: Value = (),
    }
}
