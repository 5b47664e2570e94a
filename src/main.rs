fn main() -> std::process::ExitCode {
    sealcheck::main()
}
