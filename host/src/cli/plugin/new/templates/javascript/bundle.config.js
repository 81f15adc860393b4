// The host supplies these modules.
export default { external: [/^mcp-assay:/] };
