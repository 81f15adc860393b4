//! A component that exports `list-tools` and `call-tool`. `read_note` has a path traversal, unless
//! `FIXED` is set.

use exports::example::notes::tools::*;

wit_bindgen::generate!({ world: "notes" });

struct Notes;

export!(Notes);

impl Guest for Notes {
    fn list_tools(_: MessageContext, _: ListToolsRequest) -> Result<ListToolsResult, ErrorCode> {
        let listed = &notes::listing(&["read_note"])["tools"][0];
        let tool = Tool {
            name: "read_note".into(),
            input_schema: listed["inputSchema"].to_string(),
            options: Some(ToolOptions {
                description: listed["description"].as_str().map(Into::into),
            }),
        };
        Ok(ListToolsResult { next_cursor: None, tools: vec![tool] })
    }

    fn call_tool(
        _: MessageContext,
        request: CallToolRequest,
    ) -> Result<Option<CallToolResult>, ErrorCode> {
        if request.name != "read_note" {
            return Ok(None);
        }
        let arguments =
            serde_json::from_str(&request.arguments.unwrap_or_default()).map_err(|_| {
                ErrorCode::InvalidParams(Error { code: -32602, message: "Invalid params".into() })
            })?;
        let outcome = notes::read_note(&arguments, std::env::var_os("FIXED").is_some());
        let is_error = Some(outcome.is_err());
        let text = TextData::Text(outcome.unwrap_or_else(|why| why));
        Ok(Some(CallToolResult {
            content: vec![ContentBlock::Text(TextContent { text })],
            is_error,
        }))
    }
}
