use crate::setting::settings;

settings! {
    /// Output
    pub struct Output for Minion, Master {
        /// The outputter to use in place of each function's own.
        output: Option<String> = (),
    }
}
