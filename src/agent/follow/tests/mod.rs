mod event_files;
mod log_files;
mod patterns;
