use crate::setting::settings;

settings! {
    /// Rendering
    pub struct Render for Minion, Master {
        /// The pipe for SLS files that have no shebang line.
        renderer: String = "jinja|yaml",
    }
}
