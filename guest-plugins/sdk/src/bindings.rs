//! The generated bindings. Each export has a world of its own, so that a component can pick any mix.

#![allow(unsafe_code, clippy::too_many_arguments)]

wit_bindgen::generate!({
    path: "wit",
    inline: "
        package mcp-assay:sdk;
        world imports {
            include mcp-assay:plugin/capabilities@0.1.0;
            import mcp-assay:plugin/audit@0.1.0;
            import mcp-assay:plugin/server@0.1.0;
        }",
    world: "mcp-assay:sdk/imports",
    additional_derives: [PartialEq],
    generate_all,
    generate_unused_types: true,
});

pub mod generate {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package mcp-assay:sdk-generate; world generate-only { export mcp-assay:plugin/generate@0.1.0; }",
        world: "mcp-assay:sdk-generate/generate-only",
        with: {
            "mcp-assay:plugin/types@0.1.0": crate::bindings::mcp_assay::plugin::types,
            "mcp-assay:plugin/server@0.1.0": crate::bindings::mcp_assay::plugin::server,
        },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_generate",
    });
}

pub mod assess {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package mcp-assay:sdk-assess; world assess-only { export mcp-assay:plugin/assess@0.1.0; }",
        world: "mcp-assay:sdk-assess/assess-only",
        with: { "mcp-assay:plugin/types@0.1.0": crate::bindings::mcp_assay::plugin::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_assess",
    });
}

pub mod scan {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package mcp-assay:sdk-scan; world scan-only { export mcp-assay:plugin/scan@0.1.0; }",
        world: "mcp-assay:sdk-scan/scan-only",
        with: { "mcp-assay:plugin/types@0.1.0": crate::bindings::mcp_assay::plugin::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_scan",
    });
}

pub mod render {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package mcp-assay:sdk-render; world render-only { export mcp-assay:plugin/render@0.1.0; }",
        world: "mcp-assay:sdk-render/render-only",
        with: { "mcp-assay:plugin/types@0.1.0": crate::bindings::mcp_assay::plugin::types },
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_render",
    });
}
