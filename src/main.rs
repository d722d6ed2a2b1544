fn main() -> std::process::ExitCode {
    tune::cli::main()
}
