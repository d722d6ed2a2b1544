//! Shows a study in a browser.
