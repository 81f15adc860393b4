//! The built-in probed checks, each in the file named after its id. `CONTRIBUTING.md` says how to
//! add one, and `docs/probing.md` has the rules in words.

// At each of the engine's hooks, the checks probe in this order.
mcp_assay_kit::export_checks!(checks: [
    argument_injection,
    command_injection,
    code_injection,
    path_traversal,
    sql_injection,
    secret_leak,
    ssrf,
    prompt_injection,
    input_validation,
    error_leak,
    redos,
    crash,
    resource_abuse,
    prototype_pollution,
    xxe,
    unsafe_deserialization,
    archive_traversal,
]);
