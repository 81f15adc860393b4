mcp_assay_kit::export_checks!(publisher: "example", checks: [reads_any_file]);
