use crate::setting::settings;

settings! {
    /// States
    pub struct States for Minion, Master {
        /// Makes every state run a dry run unless it is given `test=False`.
        test: bool = false,
    }
}
